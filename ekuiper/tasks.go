package ekuiper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/logs"
	"github.com/weirsql/weir/internal/secret"
)

const (
	// tasksNote is the stored list of the latest tasks that have ended.
	tasksNote = "tasks"

	mostKeptTasks, mostRunningTasks = 32, 2
	taskRuns                        = "running"
)

// tasks are imports in the background.
type tasks struct {
	mu  sync.Mutex
	all []*task
}

type task struct {
	ID      string `json:"id"`
	Status  string `json:"status"`
	Message string `json:"message"`
	Created int64  `json:"createdTimestamp"`
	Updated int64  `json:"updatedTimestamp"`

	// cancel is nil for a task of an earlier process.
	cancel context.CancelFunc
}

func (s *Server) taskRoutes() routeTable {
	return routeTable{
		"POST /async/data/import": s.startTask,
		"GET /async/task/{id}":    s.withTask(func(t *task) (answer.Answer, error) { return answer.JSONAsText(t) }),
		"POST /async/task/{id}/cancel": s.withTask(func(t *task) (answer.Answer, error) {
			if t.cancel != nil {
				t.cancel()
			}
			return ok("cancel success"), nil
		}),
	}
}

func (t *tasks) find(id string) *task {
	if i := slices.IndexFunc(t.all, func(one *task) bool { return one.ID == id }); i >= 0 {
		return t.all[i]
	}
	return nil
}

func (t *tasks) ended() []*task {
	return slices.DeleteFunc(slices.Clone(t.all), func(one *task) bool { return one.Status == taskRuns })
}

func (s *Server) withTask(handle func(*task) (answer.Answer, error)) handler {
	return func(r *http.Request) (answer.Answer, error) {
		s.tasks.mu.Lock()
		defer s.tasks.mu.Unlock()
		if t := s.tasks.find(r.PathValue("id")); t != nil {
			return handle(t)
		}
		return refuse(fmt.Errorf("async task: %.100s not found", r.PathValue("id")))
	}
}

func (s *Server) startTask(r *http.Request) (answer.Answer, error) {
	request, err := s.readDataImport(r)
	if err != nil {
		return refuse(err)
	}
	s.tasks.mu.Lock()
	defer s.tasks.mu.Unlock()
	if len(s.tasks.all)-len(s.tasks.ended()) >= mostRunningTasks {
		return refuse(fmt.Errorf("%d imports are under way already", mostRunningTasks))
	}
	now := time.Now().Unix()
	ctx, cancel := context.WithCancel(s.life)
	t := &task{Status: taskRuns, Created: now, Updated: now, cancel: cancel}
	for number := now; t.ID == "" || s.tasks.find(t.ID) != nil; number++ {
		t.ID = fmt.Sprint("dataImport-", number)
	}
	s.tasks.all = append(s.tasks.all[max(0, len(s.tasks.all)+1-mostKeptTasks):], t)
	s.background.Go(func() {
		defer cancel()
		outcome, err := s.runDataImport(ctx, request)
		s.endTask(t, outcome, err)
	})
	return answer.JSONAsText(map[string]string{"id": t.ID})
}

func (s *Server) endTask(t *task, outcome importOutcome, err error) {
	text, _ := json.Marshal(outcome) // it holds only text
	s.tasks.mu.Lock()
	t.Status, t.Message, t.Updated = "finish", string(text), time.Now().Unix()
	if errors.Is(err, context.Canceled) {
		t.Status, t.Message = "cancel", ""
	} else if err != nil {
		t.Status, t.Message = "error", secret.Hide("err:"+err.Error())
	}
	ended := s.tasks.ended()
	s.tasks.mu.Unlock()
	if err := s.registry.SetNote(tasksNote, ended); err != nil {
		s.log.Printf(logs.Warn, "task %s: %v", t.ID, err)
	}
}
