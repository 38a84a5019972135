package expression

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

// maxPatternSteps bounds the work that all of an expression's patterns do for each character.
const maxPatternSteps = 1000

var (
	functions = strings.Fields("abs ceil float floor int len lower max min round string trim upper")
	operators = strings.Fields("and or && || == != < <= > >= in contains startsWith endsWith matches + - * / ** ^ ??")
)

// inspector walks an expression, and keeps the first thing in it that is not allowed.
type inspector struct {
	names               []string
	parts, patternSteps int
	mistake             error
}

// inspect refuses what is not pure and cheap, and lists the fields that an expression reads.
func inspect(source string) (names []string, err error) {
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, err
	}
	var in inspector
	in.visit(tree.Node)
	slices.Sort(in.names)
	return slices.Compact(in.names), in.mistake
}

func (in *inspector) refuse(node ast.Node, format string, args ...any) {
	if in.mistake == nil {
		in.mistake = &file.Error{Location: node.Location(), Message: fmt.Sprintf(format, args...)}
	}
}

func (in *inspector) visit(nodes ...ast.Node) {
	for _, node := range nodes {
		if in.parts++; in.parts > maxParts {
			in.refuse(node, "an expression has at most %d names, values and operators", maxParts)
			return
		}
		switch n := node.(type) {
		case *ast.NilNode, *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode, *ast.StringNode:
		case *ast.IdentifierNode:
			in.name(n)
		case *ast.MemberNode:
			in.member(n)
		case *ast.UnaryNode:
			in.visit(n.Node)
		case *ast.BinaryNode:
			in.binary(n)
		case *ast.ConditionalNode:
			in.visit(n.Cond, n.Exp1, n.Exp2)
		case *ast.BuiltinNode, *ast.CallNode:
			if call, ok := n.(*ast.BuiltinNode); ok && slices.Contains(functions, call.Name) {
				in.visit(call.Arguments...)
			} else {
				in.refuse(n, "the functions are %s", strings.Join(functions, ", "))
			}
		default:
			in.refuse(n, "only names, values, comparisons, arithmetic and a list after \"in\" are allowed")
		}
	}
}

func (in *inspector) name(n *ast.IdentifierNode) {
	switch n.Value {
	case "$env":
		in.refuse(n, `give the name too, such as $env["utm-source"]`)
	case "null", "None", "True", "False", "TRUE", "FALSE":
		in.refuse(n, "write true, false or nil")
	}
	in.names = append(in.names, n.Value)
}

// member allows only $env["a name"], which reaches a field whose name is not a plain word.
func (in *inspector) member(n *ast.MemberNode) {
	whole, isName := n.Node.(*ast.IdentifierNode)
	if field, isText := n.Property.(*ast.StringNode); isName && isText && whole.Value == "$env" {
		in.names = append(in.names, field.Value)
	} else {
		in.refuse(n, `fields are not nested; for a name that is not a plain word write $env["page.path"]`)
	}
}

func (in *inspector) binary(n *ast.BinaryNode) {
	in.visit(n.Left)
	switch list, isList := n.Right.(*ast.ArrayNode); {
	case !slices.Contains(operators, n.Operator):
		in.refuse(n, "the operators are %s", strings.Join(operators, " "))
	case n.Operator == "in" && isList:
		in.visit(list.Nodes...)
	case n.Operator == "in":
		in.refuse(n, `"in" takes a list, such as ["DE", "FR"]; for part of a text use "contains"`)
	case n.Operator == "matches":
		in.pattern(n.Right)
	default:
		in.visit(n.Right)
	}
}

func (in *inspector) pattern(node ast.Node) {
	text, ok := node.(*ast.StringNode)
	if !ok {
		in.refuse(node, `"matches" takes a pattern in quotes`)
		return
	}
	var program *syntax.Prog
	pattern, err := syntax.Parse(text.Value, syntax.Perl)
	if err == nil {
		program, err = syntax.Compile(pattern.Simplify())
	}
	if err != nil {
		in.refuse(node, "%v", err)
	} else if in.patternSteps += len(program.Inst); in.patternSteps > maxPatternSteps {
		in.refuse(node, "an expression's patterns may be about %d characters long, with their repeats written out", maxPatternSteps)
	}
}
