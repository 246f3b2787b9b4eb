declare module "fs-native-extensions" {
  /** Takes the kernel's lock on an open file. False if someone else holds it. */
  export function tryLock(fd: number, options: { shared: boolean }): boolean;
}
