package main

import (
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/controllers/workloads"
	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/shufflenode/bucket"
	"shuffleboard.dev/shuffleboard/shufflenode/tier"
)

func TestTheDaemonTakesTheOperatorsFlags(t *testing.T) {
	for store, want := range map[string]tier.Config{
		`{endpoint: s3, bucket: abc, credentials: {secretName: s}}`: {CacheBytes: 32 << 20, Bucket: bucket.Config{
			URL: "https://s3/abc/c-1", Style: "auto", Auth: bucket.Keys, KeysDir: "/credentials",
		}},
		`{endpoint: " HTTP://Minio:9000/\n", bucket: "abc/ ", prefix: /A//b/, region: " EU-West-1", addressing: Path, upload: Always, cacheSize: 1Gi,
		  caSecretName: ca, encryption: {type: KMS, kmsKeyID: "alias/Key\n"}, credentials: {workloadIdentity: {}}}`: {
			Always: true, CacheBytes: 1 << 30, Bucket: bucket.Config{
				URL: "http://minio:9000/abc/A/b/c-1", Region: "eu-west-1", Style: "path", CAFile: "/credentials/object-store-ca.crt",
				Encryption: "kms", KMSKey: "alias/Key", Auth: bucket.WorkloadIdentity,
			}},
		`{endpoint: "https://s3:443", bucket: abc, encryption: {type: S3}, credentials: {instanceRole: true}}`: {CacheBytes: 32 << 20, Bucket: bucket.Config{
			URL: "https://s3/abc/c-1", Style: "auto", Encryption: "s3", Auth: bucket.InstanceRole,
		}},
	} {
		t.Setenv("AWS_REGION", "")
		var cluster v1alpha1.ShuffleCluster
		require.NoError(t, yaml.UnmarshalStrict([]byte(`{metadata: {name: c, uid: "1"},
		  spec: {pools: [{name: p, terminationGracePeriodSeconds: 1}], objectStore: `+store+`}}`), &cluster))
		objects := workloads.Install{Namespace: "ops"}.Build(&cluster)
		args := objects[len(objects)-1].(*appsv1.DaemonSet).Spec.Template.Spec.Containers[0].Args
		require.NoError(t, nodeCommand().ParseFlags(args))

		var given objectStoreFlags
		var config shufflenode.Config
		flags := pflag.FlagSet{ParseErrorsAllowlist: pflag.ParseErrorsAllowlist{UnknownFlags: true}}
		given.addTo(&flags)
		require.NoError(t, flags.Parse(args[1:]))
		require.NoError(t, given.apply(&config))
		want.UploadAfter = tier.DefaultUploadAfter
		require.Equal(t, want, *config.Tier)
	}
}
