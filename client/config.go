package client

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"shuffleboard.dev/shuffleboard/client/internal/cluster"
	"shuffleboard.dev/shuffleboard/wire"
)

const (
	defaultPort = "7337"
	minMemory   = 4 << 10
	maxMemory   = 4 << 30
)

// Config says how a process reaches the daemons, and what its tasks may use. Every field has a default.
type Config struct {
	// Endpoint is the URL of any daemon, or several with commas between. The default is $SHUFFLEBOARD_ENDPOINT.
	Endpoint string
	// CAFile has the CAs to trust. The default is the PEM text in $SHUFFLEBOARD_CA, else the system's CAs.
	CAFile string
	// TokenFile has the token to log in with, whose namespace is the tenant. The default is $SHUFFLEBOARD_TOKEN_FILE.
	// With neither, the client does not log in, which only daemons with --insecure accept.
	TokenFile string
	// Node names the daemon on this machine, which is preferred. The default is $SHUFFLEBOARD_NODE_NAME.
	Node string
	// Name labels the app in the cluster's status.
	Name string

	// Parallelism is the number of partitions for shuffles that neither give nor inherit one. See [App.Partitions].
	Parallelism int
	// Memory is the budget in bytes of each open Writer and each running read: 4 KiB to 4 GiB, by default 128 MiB.
	// Three quarters of it hold records, and the rest is left for connections and the garbage collector.
	Memory int64
	// SpillThreshold is the share of the buffer at which it is spilled in the background. The default is 0.8.
	SpillThreshold float64
	// MaxInFlight bounds the bytes that a read has fetched and not yet worked on. The default is 48 MiB.
	// They are part of Memory, which can make the bound lower.
	MaxInFlight int64
	// TempDir takes the spills. The default is [os.TempDir].
	TempDir string

	// RetryTimeout is how long connecting and committing go on while no node works. The default is a minute.
	RetryTimeout time.Duration
	// LostAfter is how long a read waits for holders that are away before it gives their data up. The default is a minute.
	LostAfter time.Duration
	// Logger hears of faults that were worked around. The default is [slog.Default].
	Logger *slog.Logger
}

func setting(given, variable string) string {
	return cmp.Or(strings.TrimSpace(given), strings.TrimSpace(os.Getenv("SHUFFLEBOARD_"+variable)))
}

func (c Config) withDefaults() (Config, error) {
	c.Memory = cmp.Or(c.Memory, 128<<20)
	c.SpillThreshold = cmp.Or(c.SpillThreshold, 0.8)
	c.MaxInFlight = cmp.Or(c.MaxInFlight, 48<<20)
	c.RetryTimeout = cmp.Or(c.RetryTimeout, time.Minute)
	c.LostAfter = cmp.Or(c.LostAfter, time.Minute)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	switch validThreshold := c.SpillThreshold > 0 && c.SpillThreshold <= 1; {
	case c.Memory < minMemory || c.Memory > min(maxMemory, math.MaxInt):
		return c, fmt.Errorf("Config.Memory is %d bytes, but must be from 4 KiB to 4 GiB", c.Memory)
	case !validThreshold:
		return c, fmt.Errorf("Config.SpillThreshold is %v, but must be above 0 and at most 1", c.SpillThreshold)
	case c.Parallelism < 0 || c.Parallelism > MaxPartitions:
		return c, fmt.Errorf("Config.Parallelism is %d, but must be from 0 to %d", c.Parallelism, MaxPartitions)
	case c.MaxInFlight < 0:
		return c, fmt.Errorf("Config.MaxInFlight is negative: %d", c.MaxInFlight)
	case min(c.RetryTimeout, c.LostAfter) < time.Millisecond:
		return c, fmt.Errorf("Config.RetryTimeout and Config.LostAfter are %v and %v, but must be at least 1ms", c.RetryTimeout, c.LostAfter)
	}
	return c, nil
}

func (c Config) clusterOptions() (options cluster.Options, err error) {
	options = cluster.Options{OwnNode: setting(c.Node, "NODE_NAME"), RetryTimeout: c.RetryTimeout, LostAfter: c.LostAfter, Log: c.Logger}
	options.TokenFile, options.CA = setting(c.TokenFile, "TOKEN_FILE"), []byte(setting("", "CA"))
	if file := strings.TrimSpace(c.CAFile); file != "" {
		if options.CA, err = os.ReadFile(file); err == nil {
			_, err = wire.ParseAuthorities(options.CA)
		}
		if err != nil {
			return options, fmt.Errorf("Config.CAFile %q: %w", file, err)
		}
	}
	scheme := "http"
	if len(options.CA) > 0 || options.TokenFile != "" {
		scheme = "https"
	}
	for text := range strings.FieldsFuncSeq(setting(c.Endpoint, "ENDPOINT"), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		endpoint, err := parseEndpoint(text, scheme)
		if err != nil {
			return options, err
		}
		options.Endpoints = append(options.Endpoints, endpoint)
	}
	if len(options.Endpoints) == 0 {
		return options, errors.New("no Shuffleboard endpoint: give the pod the label shuffleboard.dev/cluster, or set Config.Endpoint or SHUFFLEBOARD_ENDPOINT")
	}
	return options, nil
}

// parseEndpoint takes a URL as people type it: in any case, and with or without scheme, port or last slash.
func parseEndpoint(text, defaultScheme string) (string, error) {
	scheme, address, hasScheme := strings.Cut(strings.ToLower(text), "://")
	if !hasScheme {
		scheme, address = defaultScheme, scheme
	}
	address = strings.TrimRight(address, "/")
	parsed, err := url.Parse("//" + address)
	hasBareIPv6 := strings.Count(address, ":") > 1 && address[0] != '['
	if err == nil && parsed.Host == address && parsed.Hostname() != "" && !hasBareIPv6 && (scheme == "http" || scheme == "https") {
		if port, err := strconv.ParseUint(cmp.Or(parsed.Port(), defaultPort), 10, 16); err == nil && port > 0 {
			return scheme + "://" + net.JoinHostPort(parsed.Hostname(), strconv.FormatUint(port, 10)), nil
		}
	}
	return "", fmt.Errorf("the endpoint %q is not of the form https://HOST:PORT", text)
}
