package export

import (
	"bytes"
	"encoding/base64"
	"encoding/csv"
	"regexp"
	"strconv"
	"time"

	"millrace/domain"
)

func writeHeader(out *bytes.Buffer, bodies bool) error {
	out.WriteString("\uFEFF") // without it, Excel does not take the file for UTF-8
	header := []string{"position", "type", "time", "message", "flow", "group", "id", "actor", "data"}
	if bodies {
		header = append(header, "body", "body_base64")
	}
	return csv.NewWriter(out).WriteAll([][]string{header})
}

func writeRows(out *bytes.Buffer, records []domain.Record, bodies bool) error {
	rows := csv.NewWriter(out)
	var row []string
	for _, r := range records {
		message := ""
		if r.Message != 0 {
			message = strconv.FormatInt(int64(r.Message), 10)
		}
		row = append(row[:0], strconv.FormatInt(int64(r.Position), 10), string(r.Type), r.Time.UTC().Format(time.RFC3339Nano), message,
			asText(r.Flow), asText(r.Group), asText(r.ID), asText(r.Actor), string(r.Data))
		if bodies {
			text, binary := textOrBytes(r.Body)
			row = append(row, asText(text), asText(base64.StdEncoding.EncodeToString(binary)))
		}
		if err := rows.Write(row); err != nil {
			return err
		}
	}
	rows.Flush()
	return rows.Error()
}

var (
	// beginsAsText leaves out formulas, and numbers, amounts and dates in every spelling that starts with a digit or a sign.
	beginsAsText = regexp.MustCompile(`^[\pL{\[<]`)
	// wordValue is what starts with a letter and is converted even so: TRUE, MAR-1, R$ 5.
	wordValue = regexp.MustCompile(`^(?i:(true|false)\s*$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ ./-]*\d|[a-z]{1,2}\$)`)
)

// asText puts an apostrophe before a cell that a spreadsheet could take for anything
// but text. One that starts with an apostrophe gets another, so that it can be undone.
func asText(cell string) string {
	if cell == "" || (beginsAsText.MatchString(cell) && !wordValue.MatchString(cell)) {
		return cell
	}
	return "'" + cell
}
