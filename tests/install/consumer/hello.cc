#include <iostream>
#include <string>
#include <taskforge.h>

int main()
{
    const char *argv[] = {"echo", "hello from C++", nullptr};
    tf_task_spec spec{};
    spec.argv = argv;
    std::string output;
    const auto collect = [](uint64_t, tf_stream, const void *data, size_t size, void *user) {
        static_cast<std::string *>(user)->append(static_cast<const char *>(data), size);
        return true;
    };

    tf_client *client = nullptr;
    tf_future *future = nullptr;
    if (tf_connect(nullptr, &client) != TF_OK || tf_submit(client, &spec, &future) != TF_OK ||
        tf_future_follow(future, 30000, collect, &output) != TF_OK) {
        std::cerr << tf_last_error() << '\n';
        return 1;
    }
    std::cout << output;
    tf_future_unref(future);
    tf_close(client);
}
