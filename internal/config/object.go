package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"millrace/internal/expr"
)

// object is a JSON object under construction. It is written with its keys sorted.
type object map[string]any

// putIf sets a key that the configuration may leave out. Keys added in later releases must go through it, so that the
// definitions and fingerprints of flows that do not use them stay the same.
func (o object) putIf(present bool, key string, value any) {
	if present {
		o[key] = value
	}
}

func (o object) putExpression(key string, expression *expr.Expr) {
	if expression != nil {
		o[key] = expression.String()
	}
}

func (o object) putExpressions(key string, expressions map[string]*expr.Expr) {
	sources := object{}
	for name, expression := range expressions {
		sources.putExpression(name, expression)
	}
	o.putIf(len(sources) > 0, key, sources)
}

func (o object) encode() []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(o); err != nil {
		panic(fmt.Errorf("encode text, numbers and maps as JSON: %w", err))
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// formatDuration writes 5m rather than 5m0s.
func formatDuration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
