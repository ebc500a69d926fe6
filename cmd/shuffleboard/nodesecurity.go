package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"shuffleboard.dev/shuffleboard/identity"
	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/shufflenode/kubelogin"
)

type securityFlags struct {
	credentials, serverName, audience string
	insecure, noTLS                   bool
}

func (f *securityFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.credentials, "credentials", "", "a directory with tls.crt, tls.key, ca.crt, token.key and optionally policy.json, which may change while the node runs")
	flags.StringVar(&f.serverName, "tls-server-name", "", "a name in every node's certificate (default: each peer's own host)")
	flags.StringVar(&f.audience, "token-audience", "", "in Kubernetes, let pods log in with ServiceAccount tokens for this audience")
	flags.BoolVar(&f.noTLS, "no-tls", false, "in Kubernetes, serve without TLS but still require tokens")
	flags.BoolVar(&f.insecure, "insecure", false, "serve without TLS and without authentication")
	for _, name := range []string{"credentials", "tls-server-name", "token-audience", "no-tls"} {
		command.MarkFlagsMutuallyExclusive("insecure", name)
	}
}

func (f securityFlags) apply(config *shufflenode.Config) (err error) {
	if config.Insecure = f.insecure; f.insecure {
		return nil
	}
	dir, audience := strings.TrimSpace(f.credentials), strings.TrimSpace(f.audience)
	if dir == "" {
		return errors.New("a node needs --credentials DIR, which `shuffleboard credentials` makes; " +
			"or pass --insecure to serve without TLS and without authentication")
	}
	if f.noTLS && audience == "" {
		return errors.New("--no-tls is only for Kubernetes, with --token-audience")
	}
	options := identity.Options{NoTLS: f.noTLS}
	if strings.TrimSpace(f.serverName) != "" {
		if options.ServerName, err = parseHost(f.serverName); err != nil {
			return fmt.Errorf("--tls-server-name: %w", err)
		}
	}
	if config.Credentials, err = identity.OpenDirectory(dir, options); err != nil {
		return fmt.Errorf("--credentials: %w", err)
	}
	if audience == "" {
		return nil
	}
	if config.Reviewer, err = reviewerInCluster(audience); err != nil {
		return fmt.Errorf("--token-audience: %w", err)
	}
	return nil
}

func reviewerInCluster(audience string) (shufflenode.Reviewer, error) {
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, err
	}
	reviewer, err := kubelogin.New(config, audience)
	return reviewer.Review, err
}
