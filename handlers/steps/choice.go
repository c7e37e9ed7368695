package steps

import (
	"fmt"
	"slices"
	"strings"

	"millrace/internal/config"
	"millrace/internal/expr"
)

// Choose evaluates the choice of a step's backend.
func Choose(choice *config.Choice, env *expr.Env) (string, *ExpressionError) {
	chosen, err := choice.Choose.Scalar(env.Message, env)
	if err == nil && !slices.Contains(choice.Among, chosen.Text) {
		gave := fmt.Sprintf("%.100q", chosen.Text)
		if chosen.Kind != expr.String {
			gave = strings.TrimSpace(chosen.Kind.String() + " " + chosen.Text[:min(len(chosen.Text), 100)])
		}
		err = fmt.Errorf("`%s` gives %s, which is not among %s", choice.Choose, gave, strings.Join(choice.Among, ", "))
	}
	if err != nil {
		return "", &ExpressionError{"backend.choose", err}
	}
	return chosen.Text, nil
}
