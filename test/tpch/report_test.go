package tpch

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLatestSkipsLogsAndAHalfWrittenLine(t *testing.T) {
	report, err := Latest("TPCH {\"phase\":\"mapping\"}\nTPCH {\"phase\":\"paused\",\"maps\":16}\nWARN x\nTPCH {\"pha")
	require.NoError(t, err)
	require.Equal(t, Report{Phase: Paused, Maps: 16}, report)
}

func TestOnlyARealSurvivalPasses(t *testing.T) {
	good := Run{
		Paused: Report{Maps: 16, RecordsWritten: 100},
		Done:   Report{RecordsRead: 107, Rows: []string{"AIR|1"}},
	}
	stock := good
	stock.Done.MapsRerun = 16
	require.NoError(t, good.CheckSurvived(stock))
	require.NoError(t, stock.CheckBaseline())
	require.ErrorContains(t, good.CheckBaseline(), "prove nothing")

	for want, spoil := range map[string]func(*Run){
		"the answer is":    func(r *Run) { r.Done.Rows = []string{"AIR|2"} },
		"ran again":        func(r *Run) { r.Done.MapsRerun = 1 },
		"tasks failed":     func(r *Run) { r.Done.FailedTasks = 1 },
		"and 7 read after": func(r *Run) { r.Paused.RecordsRead = 100 },
	} {
		run := good
		spoil(&run)
		require.ErrorContains(t, run.CheckSurvived(stock), want)
	}
}
