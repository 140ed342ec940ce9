const pieces =
  /'[^']*'|"[^"]*"|`[^`]*`|[()]| +(?=(?:FROM|WHERE|GROUP BY|HAVING|ORDER BY|WITH|UNION|MATCH_RECOGNIZE|(?:LEFT |RIGHT |FULL |INNER |CROSS )JOIN)\b)/g;

/** Starts a line at each outer clause of a query that is all on one line, as those in JSON files are. */
export function withClausesOnLines(sql: string): string {
  if (sql.includes("\n")) {
    return sql;
  }
  let depth = 0;
  return sql.replace(pieces, (piece) => {
    depth += Number(piece === "(") - Number(piece === ")");
    return piece.startsWith(" ") && depth === 0 ? "\n" : piece;
  });
}
