// Package auth checks eKuiper's tokens: JWTs that are signed with RSA, and whose issuer names a file of a public key.
package auth

import (
	"crypto/rsa"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"
)

const (
	audience     = "eKuiper"
	longestToken = 16 << 10
)

// Keys is the folder of the public keys. It is read for each token, so a key that is added or removed counts at once.
type Keys string

// Check refuses a folder that holds no public key, with which nobody could sign in.
func (k Keys) Check() error {
	files, err := os.ReadDir(string(k))
	if err != nil {
		return err
	}
	for _, file := range files {
		if _, err := k.read(file.Name()); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%s holds no RSA public key in PEM", k)
}

// Verify returns why the value of an Authorization header is refused.
func (k Keys) Verify(authorization string) error {
	token := strings.TrimPrefix(authorization, "Bearer ")
	switch {
	case token == "":
		return errors.New("missing_token")
	case len(token) > longestToken:
		return errors.New("validate token error: the token is too long")
	}
	var claims jwt.RegisteredClaims
	keyOf := func(*jwt.Token) (any, error) { return k.find(claims.Issuer) }
	if _, err := jwt.ParseWithClaims(token, &claims, keyOf, jwt.WithValidMethods([]string{"RS256", "RS384", "RS512"})); err != nil {
		return fmt.Errorf("validate token error: %w", err)
	}
	if !slices.Contains(claims.Audience, audience) {
		return fmt.Errorf("audience field should contain %s, but got %s", audience, claims.Audience)
	}
	return nil
}

// find looks the issuer up among the folder's names, so it is never part of a path.
func (k Keys) find(issuer string) (*rsa.PublicKey, error) {
	if issuer == "" {
		return nil, errors.New("issuer field not exist in jwt payload")
	}
	files, _ := os.ReadDir(string(k)) // a stranger is not told why there is no key
	for _, file := range files {
		if !strings.EqualFold(file.Name(), issuer) {
			continue
		}
		if key, err := k.read(file.Name()); err == nil {
			return key, nil
		}
	}
	return nil, fmt.Errorf("not found target key file %.100s", issuer)
}

func (k Keys) read(name string) (*rsa.PublicKey, error) {
	text, err := os.ReadFile(filepath.Join(string(k), name))
	if err != nil {
		return nil, err
	}
	return jwt.ParseRSAPublicKeyFromPEM(text)
}
