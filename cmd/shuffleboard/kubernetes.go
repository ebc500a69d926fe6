package main

import (
	"github.com/spf13/cobra"

	"shuffleboard.dev/shuffleboard/controllers/prepare"
	"shuffleboard.dev/shuffleboard/controllers/workloads"
)

// kubernetesCommands are the roles that only run in a pod.
func kubernetesCommands() []*cobra.Command {
	return []*cobra.Command{operatorCommand(), hookCommand(), copyPluginCommand(), prepareVolumesCommand()}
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

func prepareVolumesCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "prepare-volumes DIR...",
		Short:  "Hand new hostPath directories to the daemon's user",
		Hidden: true,
		Args:   cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, dirs []string) error {
			for _, dir := range dirs {
				if err := prepare.Volume(dir, int(workloads.User)); err != nil {
					return err
				}
			}
			return nil
		},
	}
}
