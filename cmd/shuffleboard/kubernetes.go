package main

import (
	"errors"

	"github.com/spf13/cobra"

	"shuffleboard.dev/shuffleboard/controllers/prepare"
	"shuffleboard.dev/shuffleboard/controllers/workloads"
)

// kubernetesCommands are the roles that only run in a pod.
func kubernetesCommands() []*cobra.Command {
	return []*cobra.Command{
		operatorCommand(), hookCommand(), copyPluginCommand(),
		volumesCommand("prepare-volumes", "Hand new hostPath directories to the daemon's user", prepare.Volume),
		volumesCommand("empty-volumes", "Remove the data in a daemon's hostPath directories", prepare.Empty),
	}
}

// A newer operator runs this in an older image, to give executors their driver's jar, so its arguments are fixed.
func copyPluginCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "copy-plugin FROM TO",
		Short:  "Copy the Spark plugin into a pod's volume",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE:   func(_ *cobra.Command, args []string) error { return prepare.Plugin(args[0], args[1]) },
	}
}

func volumesCommand(name, short string, each func(dir string, owner int) error) *cobra.Command {
	return &cobra.Command{
		Use:    name + " DIR...",
		Short:  short,
		Hidden: true,
		Args:   cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, dirs []string) (err error) {
			for _, dir := range dirs {
				err = errors.Join(err, each(dir, int(workloads.User)))
			}
			return err
		},
	}
}
