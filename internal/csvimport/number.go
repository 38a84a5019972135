package csvimport

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxMagnitude keeps whole numbers exact and sums of squares finite.
const maxMagnitude = 1e15

// readNumber reads cell with a decimal point and with a decimal comma, and
// returns its currency symbol if it has one.
func readNumber(cell source) (number readings[float64], currency rune, err error) {
	number.source = cell
	digits, sign, currency := unwrap(cell.text)
	for s, mark := range [...]byte{decimalPoint: '.', decimalComma: ','} {
		value, ok := parseUnsigned(digits, mark)
		if !ok {
			continue
		}
		if value > maxMagnitude {
			return number, 0, cell.errorf("is beyond ±1e15: use a larger unit of measure")
		}
		if value != 0 { // no negative zero
			value = math.Copysign(value, sign)
		}
		number.add(style(s), value)
	}
	switch {
	case number.valid != 0:
		return number, currency, nil
	case strings.HasSuffix(cell.text, "%"):
		return number, 0, cell.errorf("is a percentage, which could mean 5 or 0.05 for 5%%: write the number without %%")
	}
	return number, 0, cell.errorf("is not a number: write a finite one such as 1234.5, with no words or unit")
}

// unwrap takes off a sign or an accountant's brackets, and a currency symbol, in either order.
func unwrap(text string) (digits string, sign float64, currency rune) {
	for text != "" {
		first, firstSize := utf8.DecodeRuneInString(text)
		last, lastSize := utf8.DecodeLastRuneInString(text)
		switch {
		case isDigit(text[0]) && isDigit(text[len(text)-1]):
			return text, sign, currency
		case sign == 0 && (first == '-' || first == '−'):
			text, sign = text[firstSize:], -1
		case sign == 0 && first == '+':
			text, sign = text[firstSize:], 1
		case sign == 0 && first == '(' && last == ')':
			text, sign = text[1:len(text)-1], -1
		case currency == 0 && unicode.Is(unicode.Sc, first):
			text, currency = text[firstSize:], first
		case currency == 0 && unicode.Is(unicode.Sc, last):
			text, currency = text[:len(text)-lastSize], last
		default:
			return text, sign, currency
		}
		text = trim(text)
	}
	return text, sign, currency
}

// parseUnsigned reads digits with thousands separators, a fraction after mark, and an exponent.
func parseUnsigned(text string, mark byte) (float64, bool) {
	mantissa, exponent := text, ""
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		mantissa, exponent = text[:at], text[at:]
		if !allDigits(strings.TrimLeft(exponent[1:], "+-")) {
			return 0, false
		}
	}
	whole, fraction := mantissa, ""
	if at := strings.IndexByte(mantissa, mark); at >= 0 {
		whole, fraction = mantissa[:at], mantissa[at+1:]
	}
	if !allDigits(fraction) {
		return 0, false
	}
	if grouped := !allDigits(whole); grouped || mark != '.' && whole != mantissa {
		if grouped {
			if whole = ungroup(whole); whole == "" || exponent != "" {
				return 0, false
			}
		}
		text = whole + "." + fraction + exponent
	}
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil || math.IsInf(value, 0) // the caller names overflow
}

// ungroup returns the digits of 1,234,567 or the Indian 12,34,567, or "" for anything else.
func ungroup(whole string) string {
	lead := leadingDigits(whole)
	separator, size := utf8.DecodeRuneInString(whole[lead:])
	if lead < 1 || lead > 3 || whole[0] == '0' || !strings.ContainsRune(",.'’ \u00a0\u2009\u202f", separator) {
		return ""
	}
	groups := strings.Split(whole[lead+size:], string(separator))
	want := 3
	if separator == ',' && lead < 3 && len(groups[0]) == 2 {
		want = 2
	}
	for i, group := range groups {
		if i == len(groups)-1 {
			want = 3
		}
		if len(group) != want || !allDigits(group) {
			return ""
		}
	}
	return whole[:lead] + strings.Join(groups, "")
}
