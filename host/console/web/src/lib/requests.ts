import { useEffect, useRef, useState } from "preact/hooks";
import { link } from "../api/client";
import { useStore } from "./store";

export interface Answer<T> {
  /** The latest answer that succeeded, which may be to an earlier question. */
  value?: T;
  /** Why the latest request failed, if it did. */
  error?: Error;
  /** Whether the present question is still unanswered. */
  pending: boolean;
}

interface Timing {
  /** Milliseconds for which the question must stay the same before it is asked. */
  delay?: number;
  /** Milliseconds from an answer to the next request. Without it, the question is asked once. */
  every?: number;
}

/**
 * Asks the server, and asks again when the question changes or the server is back. The question is any text that
 * identifies the request; with null, nothing is asked. A hidden page stops repeating, so it costs the server nothing.
 */
export function useAnswer<T>(question: string | null, ask: (signal: AbortSignal) => Promise<T>, timing: Timing = {}): Answer<T> {
  const { delay = 0, every } = timing;
  const [state, setState] = useState<{ question?: string; value?: T; error?: Error }>({});
  const latestAsk = useRef(ask);
  latestAsk.current = ask;
  const isCutOff = useStore(link) === "cut";
  const isPaused = isCutOff && every === undefined;

  useEffect(() => {
    if (question === null || isPaused) {
      return;
    }
    const abort = new AbortController();
    const run = async () => {
      try {
        const value = await latestAsk.current(abort.signal);
        if (!abort.signal.aborted) {
          setState({ question, value });
        }
      } catch (error) {
        if (!abort.signal.aborted) {
          setState((before) => ({ question, value: before.value, error: error as Error }));
        }
      }
      if (every !== undefined && !abort.signal.aborted) {
        timer = setTimeout(runIfVisible, every);
      }
    };
    const runIfVisible = () => {
      if (document.hidden) {
        document.addEventListener("visibilitychange", run, { once: true, signal: abort.signal });
      } else {
        run();
      }
    };
    let timer = setTimeout(run, delay);
    return () => {
      abort.abort();
      clearTimeout(timer);
    };
  }, [question, delay, every, isPaused]);

  if (question === null) {
    return { pending: false };
  }
  return { value: state.value, error: state.error, pending: state.question !== question };
}

/** Runs what a button does, and keeps whether it is under way and why it failed. */
export function useAction() {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<Error>();
  const run = async (action: () => Promise<unknown>) => {
    setBusy(true);
    setError(undefined);
    try {
      await action();
    } catch (failure) {
      setError(failure as Error);
    } finally {
      setBusy(false);
    }
  };
  return { busy, error, run };
}
