package csvexport

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTextIsGuardedOnlyWhereAFormulaCouldStart(t *testing.T) {
	for cell, want := range map[string]string{
		"user-42": "user-42", "a@b.example": "a@b.example", "007": "007", "price=-5": "price=-5", "one; two": "one; two", "": "",
		"=1+1": "'=1+1", "+1": "'+1", "-5": "'-5", "@SUM(A1)": "'@SUM(A1)", " =1": "' =1", "\n=1": "'\n=1", "＝1": "'＝1",
		"\tx": "'\tx", "\rx": "'\rx", "'x": "''x", "x;=1": "x;'=1", "x\t=1": "x\t'=1",
	} {
		assert.Equal(t, want, text(cell))
	}
}

func FuzzText(f *testing.F) {
	f.Add("=1;\t-2; '3")
	guard, formula := regexp.MustCompile(`(^|[;\t])'`), regexp.MustCompile(`(^|[;\t])[ \r\n]*[=+\-@]`)
	f.Fuzz(func(t *testing.T, cell string) {
		cell = strings.ToValidUTF8(cell, "")
		require.NotRegexp(t, formula, text(cell))
		require.Equal(t, cell, guard.ReplaceAllString(text(cell), "$1"), "the guard can be undone")
	})
}
