/* Preloaded, it plays file systems that a test cannot mount.
 * FAULT_NFS: every file is on NFS. FAULT_QUOTA: while that file exists, no file can grow. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

int fstatfs(int fd, struct statfs *system) {
  int status = syscall(SYS_fstatfs, fd, system);
  if (getenv("FAULT_NFS")) system->f_type = 0x6969;
  return status;
}

ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset) {
  const char *flag = getenv("FAULT_QUOTA");
  struct stat file;
  if (flag && access(flag, F_OK) == 0 && fstat(fd, &file) == 0 && offset >= file.st_size) {
    errno = EDQUOT;
    return -1;
  }
  return syscall(SYS_pwritev, fd, parts, count, offset, 0);
}
