package s3test

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/minio/minio-go/v7/pkg/signer"

	"shuffleboard.dev/shuffleboard/test/process"
)

// launch is how to run one kind of server.
type launch struct {
	program   string
	args, env []string
	address   string
}

func prepareMinIO(dir string) (launch, error) {
	addresses, err := process.FreeAddresses(1)
	if err != nil {
		return launch{}, err
	}
	return launch{
		program: "minio",
		address: addresses[0],
		args:    []string{"server", "--quiet", "--address", addresses[0], "--certs-dir", filepath.Join(dir, "certs"), filepath.Join(dir, "data")},
		env: []string{
			"MINIO_ROOT_USER=" + FirstKeys.ID, "MINIO_ROOT_PASSWORD=" + FirstKeys.Secret,
			"MINIO_KMS_SECRET_KEY=" + KMSKeyID + ":" + base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{7}, 32)),
			"MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_BROWSER=off", "MINIO_SCANNER_SPEED=slowest",
			// With this MinIO sets aside less memory at its start, and accepts a directory on the root disk.
			"MINIO_CI_CD=1",
		},
	}, nil
}

// addMinIOUser imports the user, because MinIO's call to add one wants a body in a cipher of its own.
func addMinIOUser(ctx context.Context, address string, keys Keys) error {
	var body bytes.Buffer
	archive := zip.NewWriter(&body)
	for name, content := range map[string]string{
		"users.json":         fmt.Sprintf(`{%q: {"secretKey": %q, "status": "enabled"}}`, keys.ID, keys.Secret),
		"user_mappings.json": fmt.Sprintf(`{%q: {"version": 1, "policy": "readwrite"}}`, keys.ID),
	} {
		file, err := archive.Create("iam-assets/" + name)
		if err != nil {
			return err
		}
		if _, err := io.WriteString(file, content); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, "http://"+address+"/minio/admin/v3/import-iam", &body)
	if err != nil {
		return err
	}
	request.Header.Set("X-Amz-Content-Sha256", fmt.Sprintf("%x", sha256.Sum256(body.Bytes())))
	response, err := http.DefaultClient.Do(signer.SignV4(*request, FirstKeys.ID, FirstKeys.Secret, "", ""))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		answer, _ := io.ReadAll(response.Body)
		return fmt.Errorf("adding a user: %s: %s", response.Status, answer)
	}
	return nil
}

func prepareSeaweedFS(dir string) (launch, error) {
	var identities []string
	for _, keys := range []Keys{FirstKeys, SecondKeys} {
		identities = append(identities, fmt.Sprintf(
			`{"name": %[1]q, "credentials": [{"accessKey": %[1]q, "secretKey": %[2]q}], "actions": ["Admin", "Read", "Write", "List"]}`,
			keys.ID, keys.Secret))
	}
	config := filepath.Join(dir, "s3.json")
	if err := os.WriteFile(config, []byte(`{"identities": [`+strings.Join(identities, ",")+`]}`), 0o600); err != nil {
		return launch{}, err
	}
	portFlags := []string{"s3.port", "s3.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"}
	addresses, err := process.FreeAddresses(len(portFlags))
	if err != nil {
		return launch{}, err
	}
	l := launch{
		program: "weed",
		address: addresses[0],
		args: []string{
			"-logtostderr", "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
			"-master.peers=none", "-volume.max=10000", "-filer.localSocket=filer.sock",
			"-s3", "-s3.config=" + config, "-s3.port.iceberg=0", "-s3.localSocket=s3.sock",
		},
		// Each bucket would otherwise start with seven volumes.
		env: []string{"WEED_MASTER_VOLUME_GROWTH_COPY_1=1"},
	}
	for i, flag := range portFlags {
		_, port, _ := net.SplitHostPort(addresses[i])
		l.args = append(l.args, "-"+flag+"="+port)
	}
	return l, nil
}
