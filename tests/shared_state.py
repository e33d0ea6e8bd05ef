"""A pipeline's state in S3 or DynamoDB, as tests set it up and look into it."""

import json

import boto3

import lakes
import sinks

PREFIX = ".skippr/default/p/"


class State:
    """Where a pipeline keeps its state: the journal in the bucket, or in a table."""

    def __init__(self, journal, bucket, proxy, moto_proxy):
        self.bucket = bucket
        self.s3_proxy = proxy
        self.table = lakes.fresh_name() if journal == "dynamodb" else None
        #: In front of the journal.
        self.proxy = moto_proxy if self.table else proxy

    def settings(self, **more):
        store = {"store": {"type": "dynamodb", "name": self.table}} if self.table else {}
        return (
            {"skipprd_el_storage_mode": "s3", "skippr_s3_bucket": self.bucket.name} | store | more
        )

    def configure(self, project, *, lake=False, terms=None, **pipeline):
        """A lake is in the same bucket, and its catalog in the journal's table if there is one."""
        project.configure(skippr=self.settings(**terms or {}), **pipeline)
        if lake:
            warehouse = f"s3://{self.bucket.name}/lake"
            block = {"warehouse": warehouse, "catalog_table": self.table or self.bucket.name}
            sinks.attach(project, "data_sink", {"SkipprLake": block})

    def keys(self, prefix=PREFIX):
        pages = self.bucket.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.bucket.name, Prefix=prefix
        )
        return [entry["Key"][len(prefix) :] for page in pages for entry in page.get("Contents", [])]

    def segments(self):
        return self.keys(PREFIX + "segments/")

    def values(self):
        """The journal's, the lease and the flags, by name."""
        if not self.table:
            names = [key for key in self.keys() if "/" not in key]
            read = self.bucket.client.get_object
            return {n: read(Bucket=self.bucket.name, Key=PREFIX + n)["Body"].read() for n in names}
        pages = boto3.client("dynamodb").get_paginator("scan").paginate(TableName=self.table)
        items = [item for page in pages for item in page["Items"] if "content" in item]
        return {item["identifier"]["S"].rpartition("/")[2]: item["content"]["B"] for item in items}

    def put(self, name, content):
        """With None, removes the value."""
        if not self.table:
            if content is None:
                self.bucket.client.delete_object(Bucket=self.bucket.name, Key=PREFIX + name)
            else:
                self.bucket.put(PREFIX + name, content)
            return
        key = {"identifier": {"S": f"skippr#default/p/{name}"}, "namespace": {"S": "skippr#state"}}
        if content is None:
            boto3.client("dynamodb").delete_item(TableName=self.table, Key=key)
        else:
            item = key | {"content": {"B": content}, "v": {"S": lakes.fresh_name()}}
            boto3.client("dynamodb").put_item(TableName=self.table, Item=item)

    def writes(self, request, name="journal"):
        if self.table:
            return request.operation == "PutItem" and f'default/p/{name}"'.encode() in request.body
        return request.command == "PUT" and request.path.endswith(PREFIX + name)

    def as_another_host(self):
        """Makes the holder of the lease one whose process cannot be looked at from here."""
        lease = json.loads(self.values()["lease"])
        self.put("lease", json.dumps(lease | {"pid_space": "elsewhere"}).encode())


def numbers(project):
    return sorted(sinks.queried_numbers(project))


def has_rows(project):
    return project.session().df().num_rows > 0
