// Package tpch reads and judges the reports that the job in test/job prints.
package tpch

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Phase is how far the job has come.
type Phase string

// The job goes through these phases in order.
const (
	Mapping Phase = "mapping"
	Paused  Phase = "paused"
	Joining Phase = "joining"
	Done    Phase = "done"
)

// Report is the job's state. Counts run from its start.
type Report struct {
	Phase          Phase
	ShuffleManager string
	Executors      int
	ExecutorsLost  int
	// ChildProcesses are the pids of the driver's children at the pause.
	ChildProcesses []int
	// Maps counts finished map tasks once each, and MapsRerun every further start of one.
	Maps        int
	MapsRerun   int
	FailedTasks int
	// RecordsWritten and RecordsRead count the shuffle records of tasks that succeeded.
	RecordsWritten int64
	RecordsRead    int64
	MapSeconds     float64
	JoinSeconds    float64
	Rows           []string
	Digest         string
}

// Latest returns the last whole report in a driver's output, or the zero Report before the first.
func Latest(output string) (Report, error) {
	var latest string
	for line := range strings.Lines(output) {
		if report, ok := strings.CutPrefix(line, "TPCH "); ok && strings.HasSuffix(line, "\n") {
			latest = report
		}
	}
	var report Report
	if latest == "" {
		return report, nil
	}
	if err := json.Unmarshal([]byte(latest), &report); err != nil {
		return report, fmt.Errorf("reading the job's report %q: %w", latest, err)
	}
	return report, nil
}

// Run is one job's reports from just before the faults and from its end.
type Run struct {
	Paused, Done Report
}

// CheckBaseline fails unless a run on stock Spark lost its map output, which shows that the faults bite.
func (r Run) CheckBaseline() error {
	if r.Paused.Maps == 0 || r.Done.MapsRerun < r.Paused.Maps {
		return fmt.Errorf("stock Spark reran %d of %d map tasks, so the faults prove nothing", r.Done.MapsRerun, r.Paused.Maps)
	}
	return nil
}

// CheckSurvived fails unless the run read all of its first map output after the faults, and gave stock Spark's answer.
func (r Run) CheckSurvived(stock Run) error {
	var faults []error
	if len(r.Done.Rows) == 0 || !slices.Equal(r.Done.Rows, stock.Done.Rows) {
		faults = append(faults, fmt.Errorf("the answer is %q, and stock Spark's is %q", r.Done.Rows, stock.Done.Rows))
	}
	if r.Done.MapsRerun > 0 {
		faults = append(faults, fmt.Errorf("%d map tasks ran again", r.Done.MapsRerun))
	}
	if r.Done.FailedTasks > 0 {
		faults = append(faults, fmt.Errorf("%d tasks failed", r.Done.FailedTasks))
	}
	if read := r.Done.RecordsRead - r.Paused.RecordsRead; r.Paused.RecordsWritten == 0 || read < r.Paused.RecordsWritten {
		faults = append(faults, fmt.Errorf("%d shuffle records were written before the faults, and %d read after",
			r.Paused.RecordsWritten, read))
	}
	return errors.Join(faults...)
}
