//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/test/tpch"
)

const (
	scale      = "0.1"
	executors  = 2
	jobJar     = "/opt/jobs/tpch-job.jar"
	resumeFile = "/tmp/resume"
	// Each job has a namespace of its own, so every driver can have the same name.
	driverPod = "driver"
)

// job is a Spark application. Its methods return when what they do has taken effect.
type job struct {
	t         *testing.T
	namespace string
	run       tpch.Run
}

var namespaces int

func newJob(t *testing.T) *job {
	namespaces++
	j := &job{t: t, namespace: fmt.Sprint(namespacePrefix, namespaces)}
	kubectl(t, "create", "namespace", j.namespace)
	undo(t, "delete", "namespace", j.namespace, "--wait=false")
	apply(t, manifest(t, "spark-rbac.yaml"), "-n", j.namespace)
	return j
}

// executorsOn is the setting that keeps executors to these nodes.
func executorsOn(t *testing.T, nodes ...string) string {
	return "spark.kubernetes.executor.node.selector." + labelNodes(t, "executors", nodes...) + "=yes"
}

// driverOn is the setting that puts the driver on a node, cordoned or not.
func driverOn(t *testing.T, node string) string {
	template := filepath.Join(t.TempDir(), "driver.yaml")
	require.NoError(t, os.WriteFile(template, fmt.Appendf(nil, "apiVersion: v1\nkind: Pod\nspec: {nodeName: %q}", node), 0o600))
	return "spark.kubernetes.driver.podTemplateFile=" + template
}

// useCluster is the one setting that opts a job in.
func useCluster(name string) string {
	return "spark.kubernetes.driver.label." + v1alpha1.ClusterLabel + "=" + name
}

// trySubmit runs spark-submit for the TPC-H job in cluster mode.
func (j *job) trySubmit(settings ...string) error {
	server := kubectl(j.t, "config", "view", "--minify", "-o", "jsonpath={.clusters[0].cluster.server}")
	command := []string{
		"env", "SPARK_HOME=" + env.sparkHome, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_SUBMIT_OPTS=-XX:TieredStopAtLevel=1",
		filepath.Join(env.sparkHome, "bin", "spark-submit"),
		"--master", "k8s://" + server, "--deploy-mode", "cluster", "--name", "tpch", "--class", "dev.shuffleboard.tpch.TpchJob",
	}
	for _, setting := range append([]string{
		"spark.kubernetes.namespace=" + j.namespace,
		"spark.kubernetes.container.image=" + env.sparkImage,
		"spark.kubernetes.authenticate.driver.serviceAccountName=spark",
		"spark.kubernetes.driver.pod.name=" + driverPod,
		"spark.kubernetes.submission.waitAppCompletion=false",
		"spark.kubernetes.driver.request.cores=100m",
		"spark.kubernetes.executor.request.cores=100m",
		fmt.Sprint("spark.executor.instances=", executors),
		// Short runs on few cores spend less in the quick compiler alone.
		"spark.driver.extraJavaOptions=-XX:TieredStopAtLevel=1",
		"spark.executor.extraJavaOptions=-XX:TieredStopAtLevel=1",
	}, settings...) {
		command = append(command, "--conf", setting)
	}
	_, err := try("", append(command, "local://"+jobJar, scale, resumeFile)...)
	return err
}

// startJob submits the TPC-H job and returns when it has paused after its map stages.
func startJob(t *testing.T, settings ...string) *job {
	j := newJob(t)
	require.NoError(t, j.trySubmit(settings...))
	j.awaitPause()
	return j
}

// startLocalJob is a cheaper way to a live app with data: one pod on the given node, with Spark in local mode.
func startLocalJob(t *testing.T, cluster, node string) *job {
	j := newJob(t)
	j.kubectl("run", driverPod, "--image", env.sparkImage, "--restart=Never", "--labels", v1alpha1.ClusterLabel+"="+cluster,
		"--overrides", fmt.Sprintf(`{"spec": {"nodeName": %q, "serviceAccountName": "spark"}}`, node), "--",
		"/opt/spark/bin/spark-submit", "--master", "local[2]", "--driver-java-options", "-XX:TieredStopAtLevel=1",
		jobJar, "0.001", resumeFile)
	j.awaitPause()
	return j
}

func (j *job) kubectl(args ...string) string {
	j.t.Helper()
	return kubectl(j.t, append([]string{"-n", j.namespace}, args...)...)
}

func (j *job) driver() corev1.Pod { return get[corev1.Pod](j.t, "pod", driverPod, "-n", j.namespace) }

func (j *job) executors() []corev1.Pod { return pods(j.t, j.namespace, "spark-role=executor") }

// awaitLog polls the driver's log, and gives up at once when the driver has ended.
func (j *job) awaitLog(what string, check func(log string) error) {
	j.t.Helper()
	eventually(j.t, what, func() error {
		ended := false
		for _, container := range j.driver().Status.ContainerStatuses {
			ended = ended || container.State.Terminated != nil
		}
		log, err := tryKubectl("logs", "-n", j.namespace, driverPod)
		if err != nil {
			return err
		}
		if err = check(log); err != nil && ended {
			j.t.Fatalf("the driver ended before %s: %v", what, err)
		}
		return err
	})
}

func (j *job) awaitReport(what string, done func(tpch.Report) bool) (report tpch.Report) {
	j.t.Helper()
	j.awaitLog(what, func(log string) (err error) {
		report, err = tpch.Latest(log)
		require.NoError(j.t, err)
		return expect(done(report), "its report is %+v", report)
	})
	return report
}

func (j *job) awaitPause() {
	j.run.Paused = j.awaitReport("the map stages are done", func(r tpch.Report) bool { return r.Phase == tpch.Paused })
}

func (j *job) awaitExecutors() tpch.Report {
	return j.awaitReport("every executor is up", func(r tpch.Report) bool { return r.Executors == executors })
}

// deleteExecutors deletes every executor pod.
func (j *job) deleteExecutors() {
	before := j.awaitExecutors()
	j.kubectl("delete", "pods", "-l", "spark-role=executor", "--now", timeoutFlag)
	j.awaitReport("the driver has lost them all", func(r tpch.Report) bool {
		return r.ExecutorsLost >= before.ExecutorsLost+executors
	})
}

// resume lets the job go on.
func (j *job) resume() { j.kubectl("exec", driverPod, "--", "touch", resumeFile) }

// resumeAfter lets the job go on later, with no need of the API server then.
func (j *job) resumeAfter(delay time.Duration) {
	j.kubectl("exec", driverPod, "--", "sh", "-c", fmt.Sprintf("(sleep %.0f; touch %s) >/dev/null 2>&1 &", delay.Seconds(), resumeFile))
}

// finish waits for the driver to succeed.
func (j *job) finish() tpch.Run {
	j.run.Done = j.awaitReport("the job is done", func(r tpch.Report) bool { return r.Phase == tpch.Done })
	j.t.Logf("%s: answer %s, %d of %d map tasks rerun, %d failed tasks, %d executors lost, %.1fs + %.1fs",
		j.run.Done.ShuffleManager, j.run.Done.Digest, j.run.Done.MapsRerun, j.run.Paused.Maps, j.run.Done.FailedTasks,
		j.run.Done.ExecutorsLost, j.run.Done.MapSeconds, j.run.Done.JoinSeconds)
	j.kubectl("wait", "--for=jsonpath={.status.phase}=Succeeded", "pod/"+driverPod, timeoutFlag)
	return j.run
}

// requireSurvives waits for a resumed job, and requires stock Spark's answer with no map task rerun.
func (j *job) requireSurvives() {
	require.NoError(j.t, j.finish().CheckSurvived(stock))
}

// stock is the run that every other is compared with.
var stock tpch.Run

// runStockSpark runs the job with no label, and deletes its executors too.
func runStockSpark(t *testing.T) {
	defer explain(t)
	j := startJob(t)
	require.Empty(t, j.driver().Spec.InitContainers, "the webhook changed a pod that has no label")
	j.deleteExecutors()
	j.resume()
	stock = j.finish()
	require.NoError(t, stock.CheckBaseline())
}
