package podwebhook

import (
	"encoding/json"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"shuffleboard.dev/shuffleboard/controllers/workloads"
)

var install = workloads.Install{Namespace: "ops", Image: "shuffleboard:2", ImagePullSecrets: []string{"registry"}}

var cluster = target{name: "main", endpoint: install.Endpoint("main", true), authorities: "PEM"}

const driverOptions = "-javaagent:/shuffleboard-plugin/shuffleboard-spark.jar" +
	" -Dspark.shuffle.manager=dev.shuffleboard.spark.ShuffleboardManager" +
	" -Dspark.shuffleboard.endpoint=https://shuffleboard-main.ops.svc:7337 -Dspark.shuffleboard.cluster=main"

func parse(t *testing.T, manifest string) *corev1.Pod {
	t.Helper()
	var pod corev1.Pod
	require.NoError(t, yaml.Unmarshal([]byte(manifest), &pod))
	return &pod
}

// wired also checks that a second admission changes nothing.
func wired(t *testing.T, manifest string) *corev1.Pod {
	t.Helper()
	pod := parse(t, manifest)
	require.NoError(t, wire(pod, cluster, install))
	again := pod.DeepCopy()
	require.NoError(t, wire(again, cluster, install))
	require.Empty(t, patch(pod, again).Patches)
	return pod
}

func TestWhichContainersAreWired(t *testing.T) {
	for name, c := range map[string]struct {
		pod  string
		want []string
	}{
		"a driver behind a sidecar": {`spec: {containers: [{name: proxy}, {name: job, env: [{name: SPARK_DRIVER_BIND_ADDRESS}]}]}`, []string{"job"}},
		"an executor":               {`spec: {containers: [{name: job, env: [{name: SPARK_EXECUTOR_ID}]}, {name: proxy}]}`, []string{"job"}},
		"client mode":               {`spec: {containers: [{name: proxy}, {name: notebook}]}`, []string{"proxy", "notebook"}},
		"named, as people type": {`{metadata: {annotations: {shuffleboard.dev/containers: " a, c,a\r\n"}},
			spec: {containers: [{name: a}, {name: b}, {name: c}]}}`, []string{"a", "c"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for i, container := range wired(t, c.pod).Spec.Containers {
				if len(container.VolumeMounts) == 0 {
					require.Equal(t, parse(t, c.pod).Spec.Containers[i], container)
					continue
				}
				got = append(got, container.Name)
				require.Len(t, container.VolumeMounts, 2)
				require.Equal(t, driverOptions, variable(&container, launcherOptions).Value)
			}
			require.Equal(t, c.want, got)
		})
	}

	typo := parse(t, `{metadata: {annotations: {shuffleboard.dev/containers: sprak}}, spec: {containers: [{name: proxy}, {name: spark}]}}`)
	require.ErrorContains(t, wire(typo, cluster, install), `"sprak"; choose from: proxy, spark`)
}

func TestTheJobsOwnJavaOptionsAreKeptAndComeLast(t *testing.T) {
	const lenient = " -XX:+IgnoreUnrecognizedVMOptions "
	for name, c := range map[string]struct{ container, tool, launcher string }{
		"none":             {`{}`, "", driverOptions},
		"launcher options": {`{env: [{name: JDK_JAVA_OPTIONS, value: -Dspark.shuffle.manager=sort}]}`, "", driverOptions + " -Dspark.shuffle.manager=sort"},
		"tool options": {`{env: [{name: JAVA_TOOL_OPTIONS, value: -Dspark.shuffle.manager=sort}, {name: JDK_JAVA_OPTIONS, value: -Xss4m}]}`,
			driverOptions + " -Dspark.shuffle.manager=sort", "-Xss4m"},
		"set twice":                    {`{env: [{name: JDK_JAVA_OPTIONS, value: -Da}, {name: JDK_JAVA_OPTIONS, value: -Db}]}`, "", driverOptions + " -Db"},
		"launcher options from a key":  {`{env: [{name: JDK_JAVA_OPTIONS, valueFrom: {secretKeyRef: {key: k}}}]}`, driverOptions, ""},
		"tool options from a key":      {`{env: [{name: JAVA_TOOL_OPTIONS, valueFrom: {secretKeyRef: {key: k}}}]}`, driverOptions + lenient + "$(" + movedToolOptions + ")", ""},
		"either may come from envFrom": {`{envFrom: [{configMapRef: {name: c}}]}`, driverOptions + lenient + "$(JAVA_TOOL_OPTIONS)", ""},
		"a copy of another cluster's pod": {`{env: [{name: JDK_JAVA_OPTIONS, value: "` + strings.ReplaceAll(driverOptions, "main", "old") + ` -Da"}]}`,
			"", driverOptions + " -Da"},
	} {
		t.Run(name, func(t *testing.T) {
			manifest := `spec: {containers: [` + c.container + `]}`
			container := wired(t, manifest).Spec.Containers[0]
			values := map[string]string{}
			for _, entry := range container.Env {
				values[entry.Name] = entry.Value
			}
			require.Equal(t, c.tool, values[toolOptions])
			require.Equal(t, c.launcher, values[launcherOptions])
			for i, entry := range parse(t, manifest).Spec.Containers[0].Env {
				require.Equal(t, entry.ValueFrom, container.Env[i].ValueFrom)
			}
		})
	}
}

func TestExecutorsGetTheirDriversJarAndNoSettings(t *testing.T) {
	const annotated = `annotations: {shuffleboard.dev/plugin-image: "shuffleboard:1"}`
	executor := wired(t, `{metadata: {labels: {spark-role: executor}, `+annotated+`}, spec: {containers: [{}]}}`)
	require.Equal(t, "shuffleboard:1", executor.Spec.InitContainers[0].Image)
	require.Equal(t, agentOption, variable(&executor.Spec.Containers[0], launcherOptions).Value)

	driver := wired(t, `{metadata: {`+annotated+`}, spec: {containers: [{}]}}`)
	require.Equal(t, "shuffleboard:2", driver.Spec.InitContainers[0].Image)
	require.Equal(t, "shuffleboard:2", variable(&driver.Spec.Containers[0], "SHUFFLEBOARD_PLUGIN_IMAGE").Value)
	require.Equal(t, []corev1.LocalObjectReference{{Name: "registry"}}, driver.Spec.ImagePullSecrets)
}

func TestTheInitContainerFitsItsPod(t *testing.T) {
	pod := wired(t, `spec:
  securityContext: {runAsUser: 0}
  containers:
  - resources: {requests: {memory: 16Mi}}
  - resources: {requests: {memory: 1Gi, cpu: 1}, limits: {memory: 2Gi, example.com/gpu: 1}}`)
	want := parse(t, `spec: {containers: [{resources: {requests: {memory: 1Gi, cpu: 1}, limits: {memory: 2Gi}}}]}`)
	require.Equal(t, want.Spec.Containers[0].Resources, pod.Spec.InitContainers[0].Resources)
	require.Equal(t, new(workloads.User), pod.Spec.InitContainers[0].SecurityContext.RunAsUser, "runAsNonRoot would refuse the pod's user")
}

func TestThePatchKeepsFieldsOfNewerKubernetes(t *testing.T) {
	const manifest = `{"spec": {"future": 1, "volumes": [{"name": "v", "future": 2}], "initContainers": [{"name": "i", "future": 3}],
		"containers": [{"name": "c", "future": 4, "env": [{"name": "JAVA_TOOL_OPTIONS", "valueFrom": {"future": 5}}]}]}}`
	operations, err := json.Marshal(patch(parse(t, manifest), wired(t, manifest)).Patches)
	require.NoError(t, err)
	decoded, err := jsonpatch.DecodePatch(operations)
	require.NoError(t, err)
	patched, err := decoded.Apply([]byte(manifest))
	require.NoError(t, err)

	require.Equal(t, 5, strings.Count(string(patched), `"future"`))
	require.Empty(t, patch(wired(t, manifest), parse(t, string(patched))).Patches)
}
