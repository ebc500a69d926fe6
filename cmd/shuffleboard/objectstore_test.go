package main

import (
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/shufflenode"
)

func applyObjectStore(t *testing.T, args ...string) (config shufflenode.Config, err error) {
	var f objectStoreFlags
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.addTo(flags)
	require.NoError(t, flags.Parse(args))
	err = f.apply(&config)
	return config, err
}

func TestObjectStoreFlags(t *testing.T) {
	config, err := applyObjectStore(t, "--object-store=host/data", "--upload=Always\n", "--merge= NEVER", "--object-store-cache=64 MiB")
	require.NoError(t, err)
	assert.True(t, config.Tier.Always && config.Store.NeverMerge)
	assert.EqualValues(t, 64<<20, config.Tier.CacheBytes)

	config, err = applyObjectStore(t, "--upload=WhenNeeded")
	require.NoError(t, err)
	assert.Nil(t, config.Tier)
	for flag, cause := range map[string]string{"--upload=always": "need --object-store", "--upload=soon": "when-needed or always", "--merge=on": "auto or never"} {
		_, err = applyObjectStore(t, flag)
		require.ErrorContains(t, err, cause)
	}
}
