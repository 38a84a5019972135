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

// wholeIn gives the styles in which a number is whole, and 0 or more.
func wholeIn(number readings[float64]) (whole styles) {
	for s := range maxStyles {
		if number.valid.has(s) && number.values[s] == math.Abs(math.Trunc(number.values[s])) {
			whole |= s.set()
		}
	}
	return whole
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
	plain := make([]byte, 0, 32)
	lead := leadingDigits(text)
	plain, rest := append(plain, text[:lead]...), text[lead:]
	if rest != "" && rest[0] != mark && 1 <= lead && lead <= 3 && text[0] != '0' {
		plain, rest = appendGroups(plain, rest)
	}
	grouped := len(plain) > lead
	if rest != "" && rest[0] == mark {
		end := 1 + leadingDigits(rest[1:])
		plain, rest = append(append(plain, '.'), rest[1:end]...), rest[end:]
	}
	if rest != "" && (grouped || rest[0] != 'e' && rest[0] != 'E' || !allDigits(strings.TrimLeft(rest[1:], "+-"))) {
		return 0, false
	}
	value, err := strconv.ParseFloat(string(append(plain, rest...)), 64)
	return value, err == nil || math.IsInf(value, 0) // the caller names overflow
}

// appendGroups adds to the leading digits those of ",234,567" or the Indian
// ",34,567", and returns the text after them. It takes nothing from other text.
func appendGroups(lead []byte, text string) (digits []byte, rest string) {
	first, size := utf8.DecodeRuneInString(text)
	if !strings.ContainsRune(",.'’ \u00a0\u2009\u202f", first) {
		return lead, text
	}
	separator := text[:size]
	indian := first == ',' && len(lead) < 3 && leadingDigits(text[size:]) == 2
	for digits, rest = lead, text; strings.HasPrefix(rest, separator); {
		end := size + leadingDigits(rest[size:])
		want := 3
		if indian && strings.HasPrefix(rest[end:], separator) {
			want = 2
		}
		if end-size != want {
			return lead, text
		}
		digits, rest = append(digits, rest[size:end]...), rest[end:]
	}
	return digits, rest
}
