/** Resolves at the first request to stop. Later ones are ignored: npm passes on the Ctrl-C that we also got. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => resolve());
  });
}
