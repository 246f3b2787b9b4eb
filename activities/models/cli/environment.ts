/** What any program needs to start, to find its login in the home or the keyring, and to pass a proxy. */
const BASICS = [
  /^(PATH|HOME|USER|LOGNAME|TMPDIR|TZ|LANG|LC_ALL|LC_CTYPE)$/,
  /^(XDG_(CONFIG|DATA|STATE|CACHE)_HOME|XDG_RUNTIME_DIR|DBUS_SESSION_BUS_ADDRESS)$/,
  /^(HTTPS?|ALL|NO)_PROXY$/i,
  /^(SSL_CERT_FILE|SSL_CERT_DIR|NODE_EXTRA_CA_CERTS)$/,
];

/** An allow-list, because nobody can list all the secrets that a worker's environment may hold. */
export function cliEnvironment(extraNames: string[]): NodeJS.ProcessEnv {
  const isAllowed = (name: string): boolean =>
    extraNames.includes(name) || BASICS.some((pattern) => pattern.test(name));
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => isAllowed(name)));
}
