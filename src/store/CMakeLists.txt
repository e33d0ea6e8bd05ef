skippr_module(store skippr_net lib::aws-cpp-sdk-s3)
