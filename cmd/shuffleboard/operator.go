package main

import (
	"errors"
	"log/slog"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"shuffleboard.dev/shuffleboard/controllers"
)

func operatorCommand() *cobra.Command {
	options := controllers.Options{Interval: 5 * time.Second}
	command := &cobra.Command{
		Use:   "operator",
		Short: "Run the Kubernetes operator and its pod webhook",
		Long:  "Run the Kubernetes operator and its pod webhook. It needs the other objects of the chart.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.Namespace == "" || options.Image == "" {
				return errors.New("--namespace and --image are required")
			}
			kubernetes, err := connectToKubernetes()
			if err != nil {
				return err
			}
			return controllers.Run(command.Context(), kubernetes, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Namespace, "namespace", "", "namespace of the operator and the daemons")
	flags.StringVar(&options.Image, "image", "", "image of the daemons and the Spark plugin")
	flags.StringVar((*string)(&options.ImagePullPolicy), "image-pull-policy", "IfNotPresent", "pull policy for that image")
	flags.StringArrayVar(&options.ImagePullSecrets, "image-pull-secret", nil, "Secret for pulling that image; may be repeated")
	flags.IntVar(&options.WebhookPort, "webhook-port", 9443, "port of the pod webhook")
	flags.StringVar(&options.HealthAddress, "health-address", ":8081", "address of /healthz and /readyz")
	flags.DurationVar(&options.ConnectTimeout, "connect-timeout", time.Minute, "how long a labelled driver may run without connecting before it gets an event")
	return command
}

// connectToKubernetes also sends the logs of the Kubernetes libraries to ours.
func connectToKubernetes() (*rest.Config, error) {
	logger := logr.FromSlogHandler(slog.Default().Handler())
	log.SetLogger(logger)
	klog.SetLogger(logger)
	return config.GetConfig()
}
