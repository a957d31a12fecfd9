/* Protobuf messages of any type. */
#ifndef TF_MESSAGE_H
#define TF_MESSAGE_H

/* Drops the unknown fields of a message in an arena, and of all within it. protobuf-c accepts some,
 * such as a field 0 with a padded tag, and packs them into bytes that it will not unpack again. */
void tf_message_drop_unknown(void *message);

#endif
