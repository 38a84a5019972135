package dashboard

import (
	"strings"

	"temper/internal/experiment"
)

// readCurve reads the fields of a linear or logistic experiment. Each factor's row also holds its part of the control.
func readCurve(f *form, m *experiment.Model) {
	m.Terms, m.Control = experiment.Terms(f.text("terms")), map[string]float64{}
	if m.Type == experiment.Logistic {
		m.Payoff = f.text("payoff")
	} else if m.Terms == "" {
		// People ask for a linear curve to find its peak. A logistic one gets its peak from the payoff.
		m.Terms = experiment.QuadraticTerms
	}
	for _, at := range factorRows.compact(f) {
		factor := experiment.Factor{Name: f.text(at + "name"), Values: readValues(f, at+"values")}
		if f.text(at+"values") == "" || f.text(at+"min")+f.text(at+"max") != "" {
			factor.Min, factor.Max = f.requiredNumber(at+"min"), f.requiredNumber(at+"max")
		}
		if levels := f.wholeNumber(at + "levels"); levels != nil {
			factor.Levels = int(*levels)
		}
		if f.text(at+"control") == "" {
			f.refuse(at+"control", "is required: it is what everyone outside the experiment gets")
		} else {
			m.Control[factor.Name] = f.requiredNumber(at + "control")
		}
		m.Factors = append(m.Factors, factor)
	}
	if len(m.Factors) == 0 {
		f.refuse("factors[0].name", "name the number to vary")
	}
}

// readValues reads a list such as "19.99, 24.99". It refuses a comma between two digits, which may be a decimal point or mark thousands.
func readValues(f *form, field string) (values []float64) {
	for _, word := range strings.Fields(f.text(field)) {
		x, ok := parseFinite(strings.TrimSuffix(word, ","))
		if values = append(values, x); !ok {
			f.refuse(field, "must list numbers with a space after each comma, such as 19.99, 24.99")
		}
	}
	return values
}
