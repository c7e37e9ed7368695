package document

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"mime"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var utf8BOM = []byte("\xEF\xBB\xBF")

func hasUTF16BOM(text []byte) bool {
	return bytes.HasPrefix(text, []byte("\xFF\xFE")) || bytes.HasPrefix(text, []byte("\xFE\xFF"))
}

func charsetParameter(contentType string) string {
	_, parameters, _ := mime.ParseMediaType(contentType) // one that cannot be parsed names no charset
	return parameters["charset"]
}

// lookUpCharset leaves UTF-8 undecoded, so that invalid bytes are refused rather than replaced.
func lookUpCharset(label string) (encoding.Encoding, error) {
	switch found, name := charset.Lookup(label); {
	case label == "", name == "utf-8":
		return encoding.Nop, nil
	case found != nil:
		return found, nil
	}
	return nil, &Error{Kind: Unsupported, Line: 1,
		Detail: fmt.Sprintf("the charset %.100q is not supported; save the document as UTF-8", label)}
}

// newXMLDecoder follows RFC 7303: a byte-order mark decides the charset, else the content
// type, else the XML declaration.
func newXMLDecoder(contentType string, body []byte) (*xml.Decoder, error) {
	label := charsetParameter(contentType)
	labelled, err := lookUpCharset(label)
	if err != nil {
		return nil, err
	}
	decided := label != "" || hasUTF16BOM(body) || bytes.HasPrefix(body, utf8BOM)
	decoder := xml.NewDecoder(transform.NewReader(bytes.NewReader(body), unicode.BOMOverride(labelled.NewDecoder())))
	decoder.CharsetReader = func(declared string, rest io.Reader) (io.Reader, error) {
		// A declaration that could be read byte by byte is not in UTF-16, whatever it says.
		if decided || strings.HasPrefix(strings.ToLower(declared), "utf-16") {
			return rest, nil
		}
		decided = true
		found, err := lookUpCharset(declared)
		if err != nil {
			return nil, err
		}
		return found.NewDecoder().Reader(rest), nil
	}
	return decoder, nil
}

// decodeText returns a reply as text, with U+FFFD for bytes that its charset does not define.
func decodeText(contentType string, body []byte) string {
	found, _ := charset.Lookup(charsetParameter(contentType))
	if found == nil {
		found = unicode.UTF8
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(found.NewDecoder()), body) // decoders replace, and never fail
	return strings.ToValidUTF8(string(text), "\uFFFD")
}
