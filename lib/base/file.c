#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/spelling.h"
#include "base/text.h"

enum {
    MAX_LINKS = 40,
    MAX_ATTEMPTS = 100,
};

const char *gp_errno_text(int error)
{
    return strerror_l(error, newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static const char *remedy_for(int error)
{
    switch (error) {
    case ENOENT:
    case ENOTDIR:
        return "Create its folder first.";
    case EISDIR:
        return "Add a file name to the path.";
    case EACCES:
    case EPERM:
    case EROFS:
        return "The file and its folder must both be writable.";
    case EBUSY:
        return "A file that is mounted by itself cannot be replaced. Mount its folder.";
    case ENOSPC:
    case EDQUOT:
        return "Free some space, or save to another disk.";
    default:
        return "Try another path.";
    }
}

static gpuprof_status release(gp_file *file)
{
    free(file->target);
    free(file->temporary);
    if (file->error == ENOMEM)
        return gp_out_of_memory();
    if (file->error)
        return gp_fail(GPUPROF_ERROR_IO, "Cannot write \"%s\": %s. %s", file->path,
                       gp_errno_text(file->error), remedy_for(file->error));
    return GPUPROF_OK;
}

/* The path of `name` in the folder that holds `path`. NULL when out of memory. */
static char *beside(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    gp_text text = {0};

    if (slash && *name != '/')
        gp_text_add_bytes(&text, path, (size_t)(slash - path) + 1);
    gp_text_add(&text, name);
    return gp_text_take(&text);
}

/* The number of the descriptor that a path such as /dev/fd/1 stands for, or -1. */
static int descriptor_named_by(const char *path)
{
    if (!gp_starts_with(path, "/proc/self/fd/") && !gp_starts_with(path, "/dev/fd/"))
        return -1;

    char *end;
    const char *digits = strrchr(path, '/') + 1;
    long number = strtol(digits, &end, 10);
    return end > digits && !*end && number <= INT_MAX ? (int)number : -1;
}

/* These return an errno. Unlike realpath, this one follows a link to a file that is yet to be. */
static int find_target(gp_file *file)
{
    char link[PATH_MAX];

    file->target = strdup(file->path);
    for (int links = 0; file->target; links++) {
        ssize_t length = readlink(file->target, link, sizeof link - 1);
        if (length < 0 || descriptor_named_by(file->target) >= 0)
            return 0;
        if (links == MAX_LINKS)
            return ELOOP;
        link[length] = '\0';

        char *next = beside(file->target, link);
        free(file->target);
        file->target = next;
    }
    return ENOMEM;
}

static int open_temporary(gp_file *file, mode_t mode)
{
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        char name[64];

        (void)snprintf(name, sizeof name, ".gpuprof-%d-%llx.tmp", (int)getpid(),
                       (unsigned long long)gp_clock_now());
        free(file->temporary);
        file->temporary = beside(file->target, name);
        if (!file->temporary)
            return ENOMEM;
        file->descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (file->descriptor >= 0)
            return 0;
        if (errno != EEXIST)
            return errno;
    }
    return EEXIST;
}

static int open_replacement(gp_file *file, const struct stat *old)
{
    /* Renaming would succeed on a file that its owner has protected. */
    if (faccessat(AT_FDCWD, file->target, W_OK, AT_EACCESS) != 0)
        return errno;

    int error = open_temporary(file, S_IRUSR | S_IWUSR);
    if (!error) {
        /* Either may be refused, by a file system without owners or for want of privilege. */
        if (fchown(file->descriptor, old->st_uid, old->st_gid) != 0)
            (void)!fchown(file->descriptor, (uid_t)-1, old->st_gid);
        (void)fchmod(file->descriptor, old->st_mode & ACCESSPERMS);
    }
    return error;
}

static int open_target(gp_file *file)
{
    int inherited = descriptor_named_by(file->target);
    struct stat old;

    /* A duplicate shares its position, so output that is redirected to a file stays in order. */
    if (inherited >= 0)
        file->descriptor = fcntl(inherited, F_DUPFD_CLOEXEC, 0);
    else if (stat(file->path, &old) != 0)
        return errno == ENOENT ? open_temporary(file, DEFFILEMODE) : errno;
    else if (S_ISREG(old.st_mode))
        return open_replacement(file, &old);
    else
        file->descriptor = open(file->path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    return file->descriptor < 0 ? errno : 0;
}

bool gp_file_is_stream(const char *path)
{
    gp_file file = {.path = path};
    struct stat found;
    bool is_descriptor = find_target(&file) == 0 && descriptor_named_by(file.target) >= 0;

    free(file.target);
    return is_descriptor || (stat(path, &found) == 0 && !S_ISREG(found.st_mode));
}

static gpuprof_status refuse_empty_path(void)
{
    return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT, "The path is empty. Name a file to write.");
}

gpuprof_status gp_file_create(gp_file *file, const char *path)
{
    if (!*path)
        return refuse_empty_path();

    *file = (gp_file){.path = path, .descriptor = -1};
    file->error = find_target(file);
    if (!file->error)
        file->error = open_target(file);
    return file->error ? release(file) : GPUPROF_OK;
}

static int write_all(int descriptor, const char *bytes, size_t length)
{
    while (length) {
        ssize_t written = write(descriptor, bytes, length);
        if (written >= 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) {
            (void)poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

void gp_file_write(gp_file *file, const char *bytes, size_t length)
{
    sigset_t fatal;
    sigset_t previous;

    if (file->error)
        return;

    /* These would end the program. Hold them back on this thread, and take the one we caused. */
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &previous);
    file->error = write_all(file->descriptor, bytes, length);
    if (file->error == EPIPE || file->error == EFBIG)
        (void)sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

gpuprof_status gp_file_finish(gp_file *file)
{
    /* EINVAL: this file system cannot sync, which is no reason to lose the file. */
    if (!file->error && file->temporary && fsync(file->descriptor) != 0 && errno != EINVAL)
        file->error = errno;
    if (close(file->descriptor) != 0 && !file->error && errno != EINTR)
        file->error = errno;
    if (!file->error && file->temporary && rename(file->temporary, file->target) != 0)
        file->error = errno;
    if (file->error && file->temporary)
        (void)unlink(file->temporary);
    return release(file);
}

/* The functions of gp_file_check(). Those that return an int return an errno. */

static int check_descriptor(int descriptor)
{
    int flags = fcntl(descriptor, F_GETFL);

    return flags < 0 || (flags & O_ACCMODE) == O_RDONLY ? EBADF : 0;
}

/* What would stop the rename, although the old file and its folder are both writable. */
static int check_replaceable(const char *target, const struct stat *old, const char *folder)
{
    struct stat holder;
    uid_t user = geteuid();

    if (stat(folder, &holder) == 0 && holder.st_mode & S_ISVTX && user != 0 &&
        user != holder.st_uid && user != old->st_uid)
        return EPERM;
#ifdef STATX_ATTR_MOUNT_ROOT
    struct statx details;
    if (statx(AT_FDCWD, target, 0, 0, &details) == 0 &&
        details.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return EBUSY;
#else
    (void)target;
#endif
    return 0;
}

/* Writes a byte to the temporary file, and removes it. */
static int try_writing(gp_file *file)
{
    int error = open_target(file);

    if (error)
        return error;
    gp_file_write(file, "\n", 1);
    close(file->descriptor);
    if (file->temporary)
        (void)unlink(file->temporary);
    return file->error;
}

static int check_target(gp_file *file, const char *folder)
{
    int inherited = descriptor_named_by(file->target);
    struct stat old;

    if (inherited >= 0)
        return check_descriptor(inherited);
    if (stat(file->path, &old) != 0)
        return try_writing(file);
    if (S_ISDIR(old.st_mode) || S_ISSOCK(old.st_mode))
        return S_ISDIR(old.st_mode) ? EISDIR : ENXIO;
    if (!S_ISREG(old.st_mode))
        return faccessat(AT_FDCWD, file->path, W_OK, AT_EACCESS) == 0 ? 0 : errno;

    int error = try_writing(file);
    return error ? error : check_replaceable(file->target, &old, folder);
}

gpuprof_status gp_file_check(const char *path)
{
    gp_file file = {.path = path, .descriptor = -1};

    if (!*path)
        return refuse_empty_path();

    int error = find_target(&file);
    char *folder = error ? NULL : beside(file.target, ".");
    if (!error)
        error = folder ? check_target(&file, folder) : ENOMEM;
    file.error = error;

    gpuprof_status status = release(&file);
    if (error == EISDIR)
        status = gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                         "Cannot write \"%s\": it is a folder. Name a file in it.", path);
    else if (error == ENOENT && folder && strlen(folder) > 2 && access(folder, F_OK) != 0)
        status =
            gp_fail(GPUPROF_ERROR_IO, "Cannot write \"%s\": there is no folder %.*s. Create it.",
                    path, (int)(strlen(folder) - strlen("/.")), folder);
    free(folder);
    return status;
}
