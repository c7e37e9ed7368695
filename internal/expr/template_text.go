package expr

import (
	"errors"
	"fmt"
	"strings"

	"millrace/internal/document"
)

// Text returns the literal text with each value in its place, as it is.
func (t *Template) Text(input *document.Document, env *Env) (string, error) {
	var text strings.Builder
	for _, hole := range t.holes {
		result, err := hole.value.Scalar(input, env)
		switch {
		case err != nil:
			return "", err
		case result.Kind == Null:
			return "", hole.value.failed(errors.New("the value is null; check the field's name, or supply a default with //"))
		case result.Kind == Array || result.Kind == Object:
			return "", hole.value.failed(fmt.Errorf("the value is an %s; select a string or a number from it", result.Kind))
		case text.Len()+len(result.Text) > document.MaxMessageBytes:
			return "", hole.value.failed(errResultTooLarge)
		}
		text.WriteString(hole.before)
		text.WriteString(result.Text)
	}
	text.WriteString(t.tail)
	return text.String(), nil
}
