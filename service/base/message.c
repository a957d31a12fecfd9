#include "base/message.h"

#include <protobuf-c/protobuf-c.h>

/* No message is recursive, and none has a message in a oneof. */
void tf_message_drop_unknown(void *message)
{
    ProtobufCMessage *base = message;
    if (!base)
        return;
    base->n_unknown_fields = 0;
    for (unsigned i = 0; i < base->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &base->descriptor->fields[i];
        if (field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        void **member = (void **)((char *)message + field->offset);
        if (field->label != PROTOBUF_C_LABEL_REPEATED) {
            tf_message_drop_unknown(*member);
            continue;
        }
        const size_t count = *(const size_t *)((char *)message + field->quantifier_offset);
        for (size_t k = 0; k < count; k++)
            tf_message_drop_unknown(((void **)*member)[k]);
    }
}
