package release

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/weirsql/weir"

// goTool returns the distinct words that the go command prints.
func goTool(t *testing.T, args ...string) []string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return slices.Compact(slices.Sorted(strings.FieldsSeq(string(stdout))))
}

func TestRootPackageLinksNoConnector(t *testing.T) {
	modulesOf := func(packages ...string) []string {
		return goTool(t, append([]string{"list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}"}, packages...)...)
	}
	// RuleGo's own nodes bring clients for MQTT, MySQL and PostgreSQL.
	inAnyHost := modulesOf("github.com/rulego/rulego")
	added := slices.DeleteFunc(modulesOf(module), func(path string) bool { return slices.Contains(inAnyHost, path) })
	assert.Subset(t, []string{
		"github.com/KimMachineGun/automemlimit",
		"github.com/agnivade/levenshtein",
		"github.com/axiomhq/hyperloglog",
		"github.com/cespare/xxhash/v2",
		"github.com/dgryski/go-metro",
		"github.com/gofrs/flock",
		"github.com/hashicorp/golang-lru/v2",
		"github.com/influxdata/tdigest",
		"github.com/jinzhu/now",
		"github.com/kamstrup/intmap",
		"github.com/klauspost/compress",
		"github.com/pbnjay/memory",
		"github.com/rulego/streamsql",
		"github.com/spf13/afero",
		module,
		"github.com/x448/float16",
		"golang.org/x/sys",
	}, added, "a connector belongs in a package of its own; any other library, in this list")
	for _, linked := range goTool(t, "list", "-deps", module) {
		assert.NotRegexp(t, "^"+module+"/(sources|sinks|tables)/", linked)
	}
}

func TestEachBuildTagLeavesItsDependenciesOut(t *testing.T) {
	const command = module + "/cmd/weir"
	whole := strings.Join(goTool(t, "list", "-deps", command), " ")
	for tag, dependencies := range map[string][]string{
		"no_kafka":    {"github.com/twmb/franz-go", "github.com/pierrec/lz4"},
		"no_protobuf": {"github.com/bufbuild/protocompile", "google.golang.org/protobuf/types/dynamicpb"},
		"no_redis":    {"github.com/redis/go-redis"},
		"no_sqlite":   {"modernc.org/"},
	} {
		linked := strings.Join(goTool(t, "list", "-tags", tag, "-deps", command, module+"/all", module+"/host/mount"), " ")
		for _, dependency := range dependencies {
			assert.Contains(t, whole, dependency)
			assert.NotContains(t, linked, dependency, tag)
		}
	}
}

func TestAllLinksEveryNodeTableAndSource(t *testing.T) {
	registering := regexp.MustCompile("^" + module + `/(components|sources|tables)/\w+$`)
	linked := goTool(t, "list", "-deps", module+"/all")
	for _, listed := range goTool(t, "list", "-f", "{{if .GoFiles}}{{.ImportPath}}{{end}}", "../...") {
		if registering.MatchString(listed) {
			assert.True(t, slices.Contains(linked, listed), "add %s to all/all.go", listed)
		}
	}
}

// Go ignores a dependency's replace directives, so Weir would build differently for its users.
func TestModuleReplacesNothing(t *testing.T) {
	assert.NotContains(t, goTool(t, "mod", "edit", "-print"), "=>")
}
