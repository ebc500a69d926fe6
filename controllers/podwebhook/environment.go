package podwebhook

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	agentOption   = "-javaagent:" + podJar
	managerOption = "-Dspark.shuffle.manager=dev.shuffleboard.spark.ShuffleboardManager"

	// A JVM reads toolOptions, then launcherOptions, then its command line. The last value of a property wins.
	toolOptions     = "JAVA_TOOL_OPTIONS"
	launcherOptions = "JDK_JAVA_OPTIONS"
	// movedToolOptions is the new name of a toolOptions that the pod takes from a ConfigMap or a Secret.
	movedToolOptions = "SHUFFLEBOARD_JOB_JAVA_TOOL_OPTIONS"
)

// earlierOptions matches what wire added before: on this admission, or to the pod that this one is a copy of.
var earlierOptions = regexp.MustCompile(regexp.QuoteMeta(agentOption) +
	`( ` + regexp.QuoteMeta(managerOption) + ` -Dspark\.shuffleboard\.endpoint=\S+ -Dspark\.shuffleboard\.cluster=\S+)?`)

// addJavaOptions puts options ahead of all that the container gives its JVM, and loses none of those.
// It prefers launcherOptions, because a pod's variable hides the image's, and images seldom set that one.
func addJavaOptions(container *corev1.Container, options string) {
	tool, launcher := variable(container, toolOptions), variable(container, launcherOptions)
	for _, v := range []*corev1.EnvVar{tool, launcher} {
		if v != nil && earlierOptions.MatchString(v.Value) {
			v.Value = earlierOptions.ReplaceAllLiteralString(v.Value, options)
			return
		}
	}
	prepend := func(name string, old *corev1.EnvVar) {
		if old != nil {
			options = strings.TrimSpace(options + " " + old.Value)
		}
		setVariable(container, corev1.EnvVar{Name: name, Value: options})
	}
	// The kubelet leaves a reference to an unset variable as it is. Only in toolOptions can a JVM be told to skip it.
	prependToHidden := func(name string) {
		prepend(toolOptions, &corev1.EnvVar{Value: "-XX:+IgnoreUnrecognizedVMOptions $(" + name + ")"})
	}
	switch {
	case tool != nil && tool.ValueFrom != nil:
		tool.Name = movedToolOptions
		prependToHidden(movedToolOptions)
	case tool != nil:
		prepend(toolOptions, tool)
	case len(container.EnvFrom) > 0:
		prependToHidden(toolOptions)
	case launcher != nil && launcher.ValueFrom != nil:
		prepend(toolOptions, nil)
	default:
		prepend(launcherOptions, launcher)
	}
}

// variable finds the entry that takes effect, which is the last of its name.
func variable(container *corev1.Container, name string) *corev1.EnvVar {
	for i, entry := range slices.Backward(container.Env) {
		if entry.Name == name {
			return &container.Env[i]
		}
	}
	return nil
}

func setVariable(container *corev1.Container, entry corev1.EnvVar) {
	if old := variable(container, entry.Name); old != nil {
		*old = entry
		return
	}
	container.Env = append(container.Env, entry)
}
