#pragma once

#define EINLOOM_API __attribute__((visibility("default")))
