package api

import (
	"net/http"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/endpoint"

	"github.com/weirsql/weir/host/internal/reply"
	"github.com/weirsql/weir/internal/form"
)

func getChinesePack(w http.ResponseWriter, _ request) error {
	return reply.JSON(w, form.ChinesePack(rulego.Registry.GetComponentForms(), endpoint.Registry.GetComponentForms()))
}
