package config

import (
	"path"
	"strings"
	"time"
)

func init() {
	sourceKinds["folder"] = sourceKind{keys: fileSourceKeys, decode: func(f field, s *Source) SourceSettings {
		return decodeFileSource(f, s, decodeFolder)
	}}
	sourceKinds["sftp"] = sourceKind{
		keys:   func(v values) keys { return fileSourceKeys(v).with(sftpKeys(v)) },
		decode: func(f field, s *Source) SourceSettings { return decodeFileSource(f, s, decodeSFTP) },
	}
}

// FileSource is a folder whose files are read, and then archived.
type FileSource struct {
	Remote
	Match   string     // a pattern for names, in lower case
	Format  FileFormat // empty leaves it to each name's ending
	Element string     // the XML element that is one record, or the JSON key that holds them
	Archive string     // a folder, which may be relative to Path
	Settle  time.Duration
	Marker  string // the ending of the file that says that another is complete
}

// FileFormat says how a file is cut into records.
type FileFormat string

// The formats of files.
const (
	FileCSV    FileFormat = "csv"
	FileNDJSON FileFormat = "ndjson"
	FileJSON   FileFormat = "json"
	FileXML    FileFormat = "xml"
)

func fileSourceKeys(v values) keys {
	return keys{
		"match":   textSchema("Files. The names to take, such as *.csv, in any case. Default: all."),
		"format":  v.word("Files. How they are read. Default: by the name's ending.", "csv", "ndjson", "json", "xml"),
		"element": textSchema("Files. The XML element that is one record, or the JSON key that holds the records."),
		"archive": textSchema("Files. Where they go once they are read. Default: archive, inside the folder."),
		"settle":  v.duration("Files. How long one must stay unchanged to count as complete. Default: twice poll, from 1s to 1m."),
		"marker":  textSchema("Files. An ending such as .done: a.csv is taken only once a.csv.done or a.done is there."),
	}
}

func decodeFileSource(f field, s *Source, place func(field, secretReader) (Secret, Remote)) *FileSource {
	files := &FileSource{
		Match:   strings.ToLower(f.get("match").textOr("*")),
		Format:  oneOf(f.get("format"), "", FileCSV, FileNDJSON, FileJSON, FileXML),
		Element: f.get("element").textOr(""),
		Archive: path.Clean(f.get("archive").textOr("archive")),
		Settle:  f.get("settle").duration(min(max(2*s.Poll, time.Second), time.Minute)),
		Marker:  f.get("marker").textOr(""),
	}
	s.URL, files.Remote = place(f, s.readSecret)
	if _, err := path.Match(files.Match, ""); err != nil || files.Match == "" || strings.Contains(files.Match, "/") {
		f.get("match").failOnce("is not a pattern for names", `write it like "*.csv", and put the folder in url`)
	}
	if files.Archive == "." || files.Archive == path.Clean(files.Path) {
		f.get("archive").failOnce("is the folder itself, so files would be read for ever", "name another folder, like archive or ../done")
	}
	if strings.ContainsAny(files.Marker, "/*") {
		f.get("marker").failOnce("is not the ending of a name", "write it like .done")
	}
	return files
}

func (s *FileSource) describe(o object) {
	s.Remote.describe(o)
	o["match"], o["archive"], o["settle"] = s.Match, s.Archive, formatDuration(s.Settle)
	o.putIf(s.Format != "", "format", s.Format)
	o.putIf(s.Element != "", "element", s.Element)
	o.putIf(s.Marker != "", "marker", s.Marker)
}
