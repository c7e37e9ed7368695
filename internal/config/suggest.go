package config

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// nearest returns the known word that word is most likely a slip for.
func nearest(word string, known []string) (string, bool) {
	word = strings.ToLower(word)
	best, bestDistance := "", max(2, len(word)/3)+1
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(word, strings.ToLower(candidate))
		if distance < bestDistance && distance < len(candidate) {
			best, bestDistance = candidate, distance
		}
	}
	return best, best != ""
}

// suggest is the fix for a word that is not among the known ones.
func suggest(word string, known []string) string {
	if near, ok := nearest(word, known); ok {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return choices(known)
}

func choices(known []string) string {
	if len(known) == 0 {
		return "define it first"
	}
	return "use one of: " + strings.Join(known, ", ")
}
