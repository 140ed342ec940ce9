import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { tags } from "@lezer/highlight";

const words = (text: string) => text.trim().split(/\s+/);

export const keywords = words(`
  SELECT DISTINCT FROM WHERE GROUP BY HAVING ORDER LIMIT AS WITH AND OR NOT IN IS LIKE BETWEEN CASE WHEN THEN ELSE END CAST
  JOIN LEFT RIGHT FULL INNER OUTER CROSS ON WITHIN UNION ALL OVER PARTITION FILTER ASC DESC INTERVAL UNNEST EXISTS
  WINDOW QUALIFY EMIT CHANGES
  MATCH_RECOGNIZE MEASURES PATTERN DEFINE AFTER MATCH SKIP ROWS PER PRECEDING SECONDS MINUTES HOURS NULL TRUE FALSE`);

/** The names that the closing WITH (…) of a query takes. */
export const settings = words(`
  TIMESTAMP TIMEUNIT TIMEFORMAT TIMEZONE MAXOUTOFORDERNESS ALLOWEDLATENESS IDLETIMEOUT MAXFUTURE WATERMARK STATETTL FILL EMITEVERY`);

export const windows = words("TumblingWindow SlidingWindow SessionWindow CountingWindow StateWindow TrailingWindow");

const keywordSet = new Set(keywords);

// It only colours the text. The server says whether the query is right.
const language = StreamLanguage.define<{ inComment: boolean }>({
  startState: () => ({ inComment: false }),
  languageData: { commentTokens: { line: "--" } },
  token(stream, state) {
    if (state.inComment || stream.match("/*")) {
      state.inComment = !stream.match(/^.*?\*\//);
      if (state.inComment) {
        stream.skipToEnd();
      }
      return "comment";
    }
    if (stream.match(/^--.*/)) {
      return "comment";
    }
    if (stream.match(/^('[^']*'?|"[^"]*"?)/)) {
      return "string";
    }
    if (stream.match(/^\d+(\.\d+)?/)) {
      return "number";
    }
    if (stream.match(/^([\p{L}_][\p{L}\d_]*|`[^`]*`?)/u)) {
      const word = stream.current();
      if (keywordSet.has(word.toUpperCase()) || settings.includes(word)) {
        return "keyword";
      }
      return stream.peek() === "(" ? "macroName" : null;
    }
    stream.next();
    return null;
  },
});

const colours = HighlightStyle.define([
  { tag: tags.keyword, class: "sql-keyword" },
  { tag: tags.macroName, class: "sql-function" },
  { tag: [tags.string, tags.number], class: "sql-literal" },
  { tag: tags.comment, class: "sql-comment" },
]);

export const sqlLanguage = [language, syntaxHighlighting(colours)];
