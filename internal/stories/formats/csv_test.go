package formats

import (
	"net/http"
	"testing"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

const csvFlows = `
  listed: {id: .customerNr, csv: {columns: [customerNr, name]}, steps: [{name: s, backend: erp}]}
  whole: {id: .customerNr, steps: [{name: s, backend: erp}]}
  mapped: {steps: [{name: s, backend: erp, body: '{name, nr: .customerNr}'}]}
  lenient: {steps: [{name: s, backend: erp, body: '{name, nr: (.customerNr // "none")}'}]}
`

func TestCSVSavedOtherwiseGivesTheSameMessages(t *testing.T) {
	hub, erp := start(t, csvFlows)
	wantStatuses(t, hub.Post("listed", "customerNr,name\n007,José\n7,Lee\n", contentType, "text/csv"), wire.Accepted, wire.Accepted)
	for text, label := range map[string]string{
		"\uFEFFsep=;\r\nCustomers;\r\n;\r\nNAME ;Customer Nr\r\nJosé;007\r\n\r\nLee;7": "text/csv",
		"customerNr\tname\n007\tJos\xe9\n7\tLee\n":                                     "text/csv; charset=windows-1252",
	} {
		wantStatuses(t, hub.Post("listed", text, contentType, label), wire.Duplicate, wire.Duplicate)
	}
	wantStatuses(t, hub.Post("mapped", "Exported,today\nCUSTOMER_NR,NAME\n01,Bo\n", contentType, "text/csv"), wire.Accepted)
	wantStatuses(t, hub.Post("lenient", "name\nCy\n", contentType, "text/csv"), wire.Accepted)
	wantBodies(t, erp, `{"customerNr":"007","name":"José"}`, `{"customerNr":"7","name":"Lee"}`, `{"name":"Bo","nr":"01"}`, `{"name":"Cy","nr":"none"}`)
}

func TestCSVThatCannotBeReadStoresNothing(t *testing.T) {
	hub, _ := start(t, csvFlows)
	post := func(flow, text string) hubtest.Response { return hub.Post(flow, text, contentType, "text/csv") }
	wantProblem(t, post("listed", "customerNr,name\n1,Ana\n2,Lee, Al\n"), http.StatusBadRequest, "line 3", "double quotes")
	wantProblem(t, post("listed", "customerNr,name\n1,Ana\n2,Jos\xe9\n"), http.StatusBadRequest, "line 3", "windows-1252")
	wantProblem(t, post("listed", "customerNr,name\n1,Ana\n,Total\n"), http.StatusUnprocessableEntity, "line 3", "is empty")
	wantProblem(t, post("listed", "customerNr,city\n1,Faro\n"), http.StatusBadRequest, `no column "name"`)
	wantProblem(t, post("listed", "customerNr,name\n"), http.StatusBadRequest, "no row below")
	wantProblem(t, post("whole", "CUSTOMERNR,NAME\n1,Ana\n"), http.StatusBadRequest, `"NAME" may be spelt otherwise`, "csv.columns")
	wantProblem(t, post("mapped", "Customer No,name\n1,Ana\n"), http.StatusBadRequest, `reads the column "customerNr"`)
	wantProblem(t, post("mapped", "name,customerNr\nAna,1\nTotal,1\n"), http.StatusBadRequest, "line 3", "row of totals")
	hub.WantNoEvents("message.accepted")
}

func TestCSVIsTriedAndSentFromTheCommandLine(t *testing.T) {
	hub, erp := start(t, csvFlows)
	hub.WriteFile("customers.CSV", "customerNr;name\r\n007;Ana\r\n008;Bo\r\n")
	hubtest.WantText(t, run(t, hub, 0, "try", "whole", "customers.CSV", "--config", hub.ConfigFile), "id        007", "id        008")
	hubtest.WantText(t, run(t, hub, 0, "send", "whole", "customers.CSV", "--wait", "--hub", hub.URL()), "2 completed")
	wantBodies(t, erp, `{"customerNr":"007","name":"Ana"}`, `{"customerNr":"008","name":"Bo"}`)
}
