/* The flags of `berth operator`, which berth-service reads. */
#pragma once

#include "tools/berth/command.h"

extern const struct flag kubeconfig_flag, context_flag, own_namespace_flag, watch_namespace_flag,
    content_flag, advertise_flag, link_port_flag, lease_duration_flag, watch_timeout_flag,
    agent_name_flag, proxy_image_flag, proxy_link_flag;
