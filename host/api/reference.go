package api

import (
	"net/http"
	"strings"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/host/internal/recipes"
	"github.com/weirsql/weir/host/internal/reply"
)

type function struct {
	Name        string `json:"name"`
	Kind        string `json:"kind"`
	Arguments   string `json:"arguments"`
	Description string `json:"description"`
}

func listFunctions(w http.ResponseWriter, _ request) error {
	var functions []function
	for _, f := range engine.Functions() {
		arguments := strings.TrimSuffix(strings.TrimPrefix(f.Usage, f.Name+"("), ")")
		functions = append(functions, function{f.Name, f.Kind, arguments, f.Description})
	}
	return reply.JSON(w, map[string]any{"functions": functions})
}

func listRecipes(w http.ResponseWriter, _ request) error {
	return reply.JSON(w, map[string]any{"recipes": recipes.All()})
}
