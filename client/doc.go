// Package client gives Go programs the shuffle of MapReduce and Spark, stored on Shuffleboard's daemons.
// It is a library with no scheduler: the program decides where and when each task runs.
//
// An [App] is one run of a job, and a [Shuffle] describes one exchange of records within it.
//
//   - Each map task writes keys and values to a [Writer], which partitions, sorts, combines and spills them within a
//     memory budget, and commits them as one segment. The result is a small [Status].
//   - The program carries the statuses to its reduce tasks in any way it likes. A [Tracker] can gather them.
//   - Each reduce task ranges over an [Input]: as a plain stream, as groups in key order, or as totals.
//
// Faults of single nodes are retried out of sight. When every copy of a map's output is gone, reading fails with a
// [LostError], and the tracker says which maps must run again.
//
// In a pod with the label shuffleboard.dev/cluster, the zero [Config] is complete.
package client
