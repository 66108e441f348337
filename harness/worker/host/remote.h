/* What the worker does only behind a launcher. */
#ifndef OPCONFORM_HOST_REMOTE_H
#define OPCONFORM_HOST_REMOTE_H

/* Returns in a child, which has the wire where the standard streams were, and prints to stderr.
 * The parent stays to tell how the child ended, and to end it if the harness hangs up. */
void take_streams(void);

/* Answers DIGEST. */
void send_digest(const char* path);

#endif /* OPCONFORM_HOST_REMOTE_H */
