package promise

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const module = "github.com/synlynk/synlynk/"

func TestExportedNames(t *testing.T) {
	t.Parallel()
	public := []string{module + "adapter", module + "conformance", module + "modeltest"}
	listing, err := exec.CommandContext(t.Context(), "go", append([]string{"list", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, public...)...).Output()
	must(t, err)
	var facts []string
	for line := range strings.Lines(string(listing)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) { return os.Open(file) }).Import(path)
		must(t, err)
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				facts = append(facts, describeObject(pkg.Name()+"."+name, object)...)
			}
		}
	}
	for _, fact := range facts {
		if strings.Contains(fact, "internal/") {
			t.Errorf("outsiders cannot name a type in: %s", fact)
		}
	}
	keep(t, "go", facts)
}

func describeObject(name string, object types.Object) (facts []string) {
	if c, ok := object.(*types.Const); ok {
		return []string{fmt.Sprintf("%s const %s = %s", name, spell(c.Type()), c.Val())}
	}
	if _, ok := object.(*types.TypeName); !ok {
		return []string{name + " " + spell(object.Type())}
	}
	switch under := object.Type().Underlying().(type) {
	case *types.Struct:
		facts = append(facts, name+" struct")
		for i := range under.NumFields() {
			if field := under.Field(i); field.Exported() {
				facts = append(facts, strings.TrimSpace(fmt.Sprintf("%s.%s %s %s", name, field.Name(), spell(field.Type()), under.Tag(i))))
			}
		}
	case *types.Interface: // on one line, since one more method breaks those who implement it
		var methods []string
		for method := range under.Methods() {
			methods = append(methods, method.Name()+" "+spell(method.Type()))
		}
		return []string{name + " interface { " + strings.Join(methods, "; ") + " }"}
	default:
		facts = append(facts, name+" type "+spell(under))
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if m := method.Obj().(*types.Func); m.Exported() {
			facts = append(facts, fmt.Sprintf("%s.%s (%s) %s", name, m.Name(), spell(m.Signature().Recv().Type()), spell(m.Type())))
		}
	}
	return facts
}

// spell writes a type without the names of its parameters, which callers cannot depend on.
func spell(t types.Type) string {
	unnamed := func(list *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range list.Variables() {
			vars = append(vars, types.NewParam(token.NoPos, nil, "", v.Type()))
		}
		return types.NewTuple(vars...)
	}
	if s, ok := t.(*types.Signature); ok {
		t = types.NewSignatureType(nil, nil, nil, unnamed(s.Params()), unnamed(s.Results()), s.Variadic())
	}
	return types.TypeString(t, func(p *types.Package) string { return strings.TrimPrefix(p.Path(), module) })
}
