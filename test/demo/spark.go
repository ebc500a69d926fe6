package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"shuffleboard.dev/shuffleboard/test/tpch"
)

const executors = 2

// spark is a Spark home made of Maven's jars, and the job to run on it.
type spark struct {
	home  string
	job   string
	scale float64
}

func buildSpark(ctx context.Context, root, dir string, scale float64) (spark, error) {
	built := filepath.Join(root, ".cache", "job")
	s := spark{home: dir, job: filepath.Join(built, "tpch-job.jar"), scale: scale}
	if _, err := run(ctx, dir, "maven", nil,
		"mvn", "-B", "-q", "-f", filepath.Join(root, "test", "job"), "package", "dependency:build-classpath"); err != nil {
		return s, err
	}
	classpath, err := os.ReadFile(filepath.Join(built, "classpath"))
	if err != nil {
		return s, err
	}
	if err := os.Mkdir(filepath.Join(dir, "jars"), 0o700); err != nil {
		return s, err
	}
	for i, jar := range filepath.SplitList(string(classpath)) {
		// The number keeps apart jars of the same name from different groups.
		if err := os.Symlink(jar, filepath.Join(dir, "jars", fmt.Sprint(i, "-", filepath.Base(jar)))); err != nil {
			return s, err
		}
	}
	return s, nil
}

// submit does what bin/spark-submit does, which Maven lacks: it asks Spark's launcher for the JVM's command line.
func (s spark) submit(ctx context.Context, name, resumeFile string, settings []string) (*process, error) {
	env := []string{
		"SPARK_HOME=" + s.home, "SPARK_CONF_DIR=" + s.home, "SPARK_LOCAL_DIRS=" + s.home,
		"SPARK_SCALA_VERSION=2.13", "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=127.0.0.1",
	}
	launch := []string{
		"java", "-cp", filepath.Join(s.home, "jars", "*"), "org.apache.spark.launcher.Main", "org.apache.spark.deploy.SparkSubmit",
		"--master", fmt.Sprintf("local-cluster[%d,1,1024]", executors),
	}
	for _, setting := range append([]string{
		"spark.ui.enabled=false",
		"spark.log.level=WARN",
		// Start only when every executor is there.
		fmt.Sprint("spark.cores.max=", executors), "spark.scheduler.minRegisteredResourcesRatio=1",
	}, settings...) {
		launch = append(launch, "--conf", setting)
	}
	output, err := run(ctx, s.home, "launcher", env, append(launch, s.job, fmt.Sprint(s.scale), resumeFile)...)
	if err != nil {
		return nil, err
	}
	_, command, _ := strings.Cut(output, "\x00\n")
	return start(s.home, name, env, strings.Split(strings.TrimSuffix(command, "\x00"), "\x00")...)
}

// runAndKill runs the job, and kills every executor after the map stage. It calls moreFaults at the same point.
func (s spark) runAndKill(ctx context.Context, name string, settings []string, moreFaults func() error) (tpch.Run, error) {
	var result tpch.Run
	resumeFile := filepath.Join(s.home, name+".resume")
	progress("starting a driver and %d executor processes", executors)
	driver, err := s.submit(ctx, name, resumeFile, settings)
	if err != nil {
		return result, err
	}
	defer driver.stop()
	await := func(what string, done func(tpch.Report) bool) (report tpch.Report, err error) {
		err = driver.await(ctx, what, func() (bool, error) {
			report, err = tpch.Latest(driver.output())
			return done(report), err
		})
		return report, err
	}

	if _, err := await("the job starts", func(r tpch.Report) bool { return r.Phase != "" }); err != nil {
		return result, err
	}
	progress("map stage: generating and shuffling lineitem and orders")
	if result.Paused, err = await("the map stage ends", func(r tpch.Report) bool { return r.Phase == tpch.Paused }); err != nil {
		return result, err
	}
	progress("%d map tasks wrote %d rows", result.Paused.Maps, result.Paused.RecordsWritten)

	if err := moreFaults(); err != nil {
		return result, err
	}
	if err := killExecutors(result.Paused.ChildProcesses); err != nil {
		return result, err
	}
	if _, err := await("new executors start", func(r tpch.Report) bool {
		return r.ExecutorsLost >= executors && r.Executors == executors
	}); err != nil {
		return result, err
	}

	progress("join and aggregation, on new executors")
	if err := os.WriteFile(resumeFile, nil, 0o600); err != nil {
		return result, err
	}
	if result.Done, err = await("the job ends", func(r tpch.Report) bool { return r.Phase == tpch.Done }); err != nil {
		return result, err
	}
	progress("done, with %d map tasks rerun", result.Done.MapsRerun)
	return result, driver.wait(ctx)
}

func killExecutors(pids []int) error {
	if len(pids) != executors {
		return fmt.Errorf("the driver's child processes are %v, not %d executors", pids, executors)
	}
	for _, pid := range pids {
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			return fmt.Errorf("killing executor %d: %w", pid, err)
		}
	}
	progress("killed every executor (kill -9 %s)", strings.Trim(fmt.Sprint(pids), "[]"))
	return nil
}
