package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"shuffleboard.dev/shuffleboard/identity"
	"shuffleboard.dev/shuffleboard/wire"
)

const day = 24 * time.Hour

func credentialsCommand() *cobra.Command {
	var hosts []string
	command := &cobra.Command{
		Use:     "credentials DIR",
		Short:   "Make a certificate and a token key for nodes outside Kubernetes",
		Example: "  shuffleboard credentials /etc/shuffleboard --host n1.example.com --host 10.0.0.2",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			dir := strings.TrimSpace(args[0])
			if err := writeCredentials(dir, hosts); err != nil {
				return err
			}
			command.Printf("Copy %s to every node. Give jobs only %s, and a token from `shuffleboard token`.\n", dir, identity.AuthoritiesFile)
			return nil
		},
	}
	command.Flags().StringSliceVar(&hosts, "host", nil, "a DNS name or IP address by which nodes are reached; repeat it for each")
	cobra.CheckErr(command.MarkFlagRequired("host"))
	return command
}

func writeCredentials(dir string, hosts []string) (err error) {
	for i, host := range hosts {
		if hosts[i], err = parseHost(host); err != nil {
			return fmt.Errorf("--host: %w", err)
		}
	}
	files, err := identity.Generate(hosts, 3650*day)
	if err != nil {
		return err
	}
	for name := range files {
		if _, err := os.Lstat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return errors.Join(err, fmt.Errorf("%s is not free for new credentials: name another directory", dir))
		}
	}
	return files.Write(dir)
}

func parseHost(text string) (string, error) {
	host := strings.TrimSuffix(strings.Trim(strings.ToLower(strings.TrimSpace(text)), "[]"), ".")
	if net.ParseIP(host) == nil && len(validation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*."))) > 0 {
		return "", fmt.Errorf("%q is not a DNS name or an IP address, with no scheme or port", text)
	}
	return host, nil
}

func tokenCommand() *cobra.Command {
	var dir, namespace string
	var validFor time.Duration
	command := &cobra.Command{
		Use:     "token",
		Short:   "Print a token with which a tenant's jobs log in outside Kubernetes",
		Example: "  shuffleboard token --credentials /etc/shuffleboard --namespace etl > etl.token",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			namespace = strings.TrimSpace(namespace)
			if err := wire.ValidateNamespace(namespace); err != nil {
				return fmt.Errorf("--namespace: %w", err)
			}
			if validFor <= 0 {
				return errors.New("--valid-for must be above 0")
			}
			credentials, err := identity.OpenDirectory(strings.TrimSpace(dir), identity.Options{NoTLS: true})
			if err != nil {
				return fmt.Errorf("--credentials: %w", err)
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), credentials.Current().Keys.Token(namespace, validFor))
			return err
		},
	}
	flags := command.Flags()
	flags.StringVar(&dir, "credentials", "", "the nodes' credentials directory")
	flags.StringVar(&namespace, "namespace", "", "the tenant's name: lower-case letters, digits and '-'")
	flags.DurationVar(&validFor, "valid-for", 30*day, "how long the token can be used to log in")
	cobra.CheckErr(errors.Join(command.MarkFlagRequired("credentials"), command.MarkFlagRequired("namespace")))
	return command
}
