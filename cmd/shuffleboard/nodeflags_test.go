package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/shufflenode/store"
	"shuffleboard.dev/shuffleboard/wire"
)

func TestPeersAsPeopleTypeThem(t *testing.T) {
	want := []wire.Member{
		{Name: "n1", URL: "http://localhost:7341", State: wire.Serving},
		{Name: "n2", URL: "http://[::1]:7342", State: wire.Serving},
	}
	for _, list := range []string{
		"n1=localhost:7341,n2=[::1]:7342",
		" n1 = LocalHost:7341 , n2=[::1]:7342, ",
		"n1=HTTP://localhost:7341/\r\nn2=http://[::1]:7342\r\n",
	} {
		members, err := parsePeers(list, "n1", "http")
		require.NoError(t, err, list)
		assert.Equal(t, want, members, list)
	}
	for list, cause := range map[string]string{
		"localhost:7341":          "is not NAME=HOST:PORT",
		"n1=localhost":            "is not NAME=HOST:PORT",
		"n1=:7341":                "is not NAME=HOST:PORT",
		"n1=https://localhost:1":  "is not NAME=HOST:PORT",
		"n1=localhost:1 n2=b:2":   "is not NAME=HOST:PORT",
		"n1=a:1,n1=b:2":           "repeats",
		"n1=a:1,n2=a:1":           "repeats",
		"N1=a:1":                  `must include this node, "n1"`,
		"n1=a:1,my node=b:2":      "node name",
		"n1=localhost:7341/path/": "is not NAME=HOST:PORT",
	} {
		_, err := parsePeers(list, "n1", "http")
		assert.ErrorContains(t, err, cause, list)
	}
}

func TestReservesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]store.Reserve{
		"20%": {Percent: 20}, " 2.5 %\n": {Percent: 2.5}, "0": {}, "1000": {Bytes: 1000},
		"10Gi": {Bytes: 10 << 30}, "10 GiB\r\n": {Bytes: 10 << 30}, "5GB": {Bytes: 5e9},
	} {
		reserve, err := parseReserve(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, reserve, text)
	}
	for _, text := range []string{"", "100%", "-1%", "NaN%", "500m", "10gb", "-1Gi", "1,5Gi", "20", "1e30"} {
		_, err := parseReserve(text)
		assert.ErrorContains(t, err, "is not a", text)
	}
}

func TestANodeDoesNotRunUnprotectedByAccident(t *testing.T) {
	command := nodeCommand()
	command.SetArgs([]string{"--name", "n1", "--data-dir", t.TempDir()})
	command.SilenceUsage, command.SilenceErrors = true, true
	assert.ErrorContains(t, command.ExecuteContext(t.Context()), "pass --insecure")
}
