package api

import (
	_ "embed" // for the document
	"net/http"

	"gopkg.in/yaml.v3"

	"github.com/weirsql/weir/host/internal/reply"
)

//go:embed openapi.yaml
var openAPI []byte

func getOpenAPI(w http.ResponseWriter, _ request) error {
	var document map[string]any
	if err := yaml.Unmarshal(openAPI, &document); err != nil {
		return err
	}
	return reply.JSON(w, document)
}
