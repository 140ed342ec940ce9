package props

import (
	"bytes"
	"encoding/base64"
)

// TLS reads eKuiper's TLS keys, and returns those of ours that they come to: caFile, certFile, certKeyFile and
// insecureSkipVerify. It returns nil if they ask for nothing. A certificate or key that was given in base64 stands as PEM text in place of its path.
func (r *Reader) TLS(folder Folder) map[string]any {
	settings := map[string]any{}
	for _, file := range []struct{ ours, path, raw string }{
		{"caFile", "rootCaPath", "rootCARaw"},
		{"certFile", "certificationPath", "certificationRaw"},
		{"certKeyFile", "privateKeyPath", "privateKeyRaw"},
	} {
		if text := r.pem(file.raw); text != "" {
			settings[file.ours] = text
		}
		if path := r.Path(file.path, folder); path != "" {
			settings[file.ours] = path
		}
	}
	if r.Bool("insecureSkipVerify", false) {
		settings["insecureSkipVerify"] = true
	}
	if version := r.String("tlsMinVersion", ""); version == "tls1.3" {
		settings["tlsMinVersion"] = "1.3"
	} else if version != "" && version != "tls1.2" {
		r.Notef("tlsMinVersion", "is raised to TLS 1.2, the oldest that Weir speaks")
	}
	if support := r.String("renegotiationSupport", ""); support == "once" || support == "freely" {
		r.Failf("renegotiationSupport", "cannot be carried over: Weir does not renegotiate TLS, so have the server ask for the certificate at the start")
	}
	r.Refuse("decrypt", "Weir reads certificates and keys as plain PEM, so decrypt them first")
	r.Refuse("tls", "it names the certificates in eKuiper's kuiper.yaml, so give their paths here instead")
	if len(settings) == 0 {
		return nil
	}
	return settings
}

func (r *Reader) pem(key string) string {
	text, err := base64.StdEncoding.DecodeString(r.String(key, ""))
	start := bytes.Index(text, []byte("-----BEGIN "))
	if err == nil && len(text) == 0 {
		return ""
	}
	if err != nil || start < 0 {
		r.Failf(key, "must be PEM text in base64")
		return ""
	}
	return string(text[start:])
}
