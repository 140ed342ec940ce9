package rulehost

import (
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type standIn struct {
	types.Node
	maker string
}

func (s standIn) New() types.Node { return s }
func (standIn) Type() string      { return "test/standIn" }

func TestRegisterReplacesAnotherNodeOfTheSameType(t *testing.T) {
	Register(standIn{maker: "upstream"})
	Register(standIn{maker: "weir"})
	node, err := rulego.Registry.NewNode("test/standIn")
	require.NoError(t, err)
	assert.Equal(t, standIn{maker: "weir"}, node)
}
